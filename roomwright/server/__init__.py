"""MCP wiring: tools, prompts and resources over stdio."""
