# shellcheck shell=bash
# The reference servers, and the SDKs that the minimal servers in testdata/servers are written on.

need_npm servers \
  @modelcontextprotocol/server-everything@2026.8.31 \
  @modelcontextprotocol/server-filesystem@2026.8.31 \
  @modelcontextprotocol/server-memory@2026.8.31 \
  @modelcontextprotocol/server-sequential-thinking@2026.8.31 \
  @modelcontextprotocol/server@2.6.0 \
  @modelcontextprotocol/node@2.1.2 \
  zod@4.6.7
need_pip pyservers mcp-server-time==2026.10.19 mcp-server-git==2026.10.19 mcp==2.4.1
need_npm apps @modelcontextprotocol/server-basic-vanillajs@2.0.3
