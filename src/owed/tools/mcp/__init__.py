"""The MCP server over the tool table. Only `server` needs the SDK."""
