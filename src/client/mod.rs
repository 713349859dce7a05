//! An MCP client.
