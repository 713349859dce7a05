# shellcheck shell=bash
# The official SDKs' clients, which `catalog.clients` is held to, with the validators that they use.
need_npm clients @modelcontextprotocol/sdk@1.32.3 @modelcontextprotocol/client@2.6.0 \
  ajv@8.21.0 ajv-formats@3.0.1 zod@4.6.7
need_pip pyclient1 mcp==1.30.0 jsonschema==4.26.0 pydantic==2.14.4
need_pip pyclient2 mcp==2.4.1 jsonschema==4.26.0 pydantic==2.14.4
# A server that they refuse. It names no version of zod, and with zod 4 its schemas come out empty.
need_npm refused @modelcontextprotocol/server-filesystem@2025.7.1 \
  @modelcontextprotocol/sdk@1.32.3 zod@4.6.7 zod-to-json-schema@3.25.2
# The Inspector, which uses a server through the guard.
need_npm inspector @modelcontextprotocol/inspector@2.12.0
