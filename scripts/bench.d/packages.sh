# shellcheck shell=bash disable=SC2016,SC2154
# A warm `run` of a package, with its bundle verified and its files hashed again, beside npx and uvx
# with warm caches and no registry to ask. No server has a network.
need_conda node 'nodejs=24'
# shellcheck disable=SC1091
. "$root/scripts/interop.d/packages-pypi.sh"

# warm_start SPEC PEER FILL_CACHE PEER_COMMAND [ARGUMENT]
# shellcheck disable=SC2086
warm_start() (
  export MCPVOUCH_STORE=$scratch/store MCPVOUCH_KEY_PASSWORD=bench
  # With it, uvx would compile its packages at every start.
  unset PYTHONDONTWRITEBYTECODE
  export PATH=$MCPVOUCH_INTEROP/node/bin:$MCPVOUCH_INTEROP/uv/bin:$MCPVOUCH_INTEROP/bubblewrap/bin:$PATH
  cd "$(mktemp -d -p "$scratch")" || exit
  "$MCPVOUCH" keygen --out ci >&2
  "$MCPVOUCH" approve --package "$1" --sandbox --key ci.key --bundle b.json -- ${5:-} >&2
  $3 >&2
  times=$(npm_config_offline=true UV_OFFLINE=1 unshare --map-root-user --net python3 \
    "$root/scripts/bench.d/stdio_client.py" start 15 \
    "$MCPVOUCH" run b.json --key ci.pub --max-fail 0 -- ${5:-} ::: $4 ${5:-})
  awk -v spec="${1%@*}" -v peer="$2" '{
    printf "| Warm start of `%s` | %.0f ms | %s: %.0f ms | %.1f× time | above 1× |\n", spec, $1, peer, $2, $2 / $1
  }' <<<"$times"
)

filesystem=@modelcontextprotocol/server-filesystem@2026.8.31
warm_start "npm:$filesystem" '`npx -y`' "npx -y --ignore-scripts --package $filesystem -c true" "npx -y $filesystem" .
warm_start pypi:mcp-server-time@2026.10.19 '`uvx`' 'uvx --no-build --from mcp-server-time@2026.10.19 python -V' \
  'uvx --no-build mcp-server-time@2026.10.19'
