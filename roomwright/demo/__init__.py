"""`roomwright demo`: the real server, driven through an MCP client."""
