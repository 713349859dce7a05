# shellcheck shell=bash disable=SC2016,SC2154
# Listing and checking server-everything over HTTP, beside the official Inspector and conformance suite.
# shellcheck disable=SC1091
. "$root/scripts/interop.d/servers.sh"
need_npm conformance @modelcontextprotocol/conformance@0.2.0-alpha.12
need_npm inspector @modelcontextprotocol/inspector@2.12.0
export PATH=$MCPVOUCH_INTEROP/node/bin:$PATH

serve node --import "$root/testdata/servers/loopback.mjs" \
  "$MCPVOUCH_INTEROP/servers/node_modules/@modelcontextprotocol/server-everything/dist/index.js" streamableHttp
everything=http://127.0.0.1:$port/mcp

HOME=$scratch compare '`tools` on server-everything' 16 "$MCPVOUCH tools $everything" \
  'Inspector 2.12' "$MCPVOUCH_INTEROP/inspector/node_modules/.bin/mcp-inspector --cli $everything --method tools/list"

# The suite exits 1 when a scenario fails, as some do on this server.
(cd "$scratch" && may_exit=1 compare 'Full `check` of it, without its ten-second tool' 2 \
  "$MCPVOUCH check $everything --deny trigger-long-running-operation" \
  'conformance 0.2.0-alpha.12' "$MCPVOUCH_INTEROP/conformance/node_modules/.bin/conformance server --url $everything")
