# shellcheck shell=bash disable=SC2016,SC2154
# What `run` adds to a call and to a start, beside no guard and beside Lasso's gateway.
need_pip lasso --only-binary :all: mcp-gateway==1.2.1 'mcp<2'
(
  export MCPVOUCH_KEY_PASSWORD=bench
  cd "$(mktemp -d -p "$scratch")" || exit
  server=("$MCPVOUCH" demo --serve)
  "$MCPVOUCH" keygen --out ci >&2
  "$MCPVOUCH" approve --key ci.key --bundle b.json -- "${server[@]}" >&2
  printf '{"mcpServers": {"mcp-gateway": {"command": "mcp-gateway", "args": [], "servers":
    {"demo": {"command": "%s", "args": ["demo", "--serve"]}}}}}' "$MCPVOUCH" >mcp.json
  guard=("$MCPVOUCH" run b.json --key ci.pub --max-fail 0)
  peer=("$MCPVOUCH_INTEROP/lasso/bin/mcp-gateway" --mcp-json-path mcp.json)
  client() { HOME=$PWD unshare --map-root-user --net python3 "$root/scripts/bench.d/stdio_client.py" "$@"; }

  direct=$(client calls 100000 count_sightings "${server[@]}")
  ours=$(client calls 100000 count_sightings "${guard[@]}")
  theirs=$(client calls 2000 demo_count_sightings "${peer[@]}")
  awk '{
    printf "| Added to a call of %.3f ms | %.3f ms | Lasso 1.2.1: %.2f ms | %.0f× time | at most 0.1 ms, and 15× |\n", $1, $5 - $1, $9 - $1, ($9 - $1) / ($5 - $1)
    printf "| Resident, before and after 100,000 calls | %.1f and %.1f MiB, %.1f of it private | Lasso 1.2.1: %.0f MiB, %.0f private | %.1f× memory | under 20 MiB, and flat |\n", $6, $7, $8, $11, $12, $11 / $7
  }' <<<"$direct $ours $theirs"
  starts=$(client start 15 "${server[@]}" ::: "${guard[@]}" ::: "${peer[@]}")
  awk '{
    printf "| Added to a start of %.1f ms | %.1f ms | Lasso 1.2.1: %.0f ms | %.0f× time | at most 20 ms |\n", $1, $2 - $1, $3 - $1, ($3 - $1) / ($2 - $1)
  }' <<<"$starts"
)
