"""Exact spatial tools for LLM agents."""
