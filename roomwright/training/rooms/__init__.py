"""Simulated rooms with known answers, and the training of the segmenter on scans of them."""
