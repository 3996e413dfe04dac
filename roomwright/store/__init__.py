"""Durable storage: SQLite revisions and content-addressed files."""
