"""Furnished rooms and scans of them with known answers, to train the segmenter and to test it."""
