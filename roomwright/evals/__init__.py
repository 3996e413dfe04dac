"""Agents that use the tools, the tasks that score them, and batches of layouts."""
