# shellcheck shell=bash disable=SC2016,SC2154
# A warm start of a package, with its files hashed again, beside npx and uvx with warm caches. One
# client starts both, lists the tools and closes.
need_conda node 'nodejs=24'
need_pip auditable uv==0.13.15
if [ -z "${LOCKED_PACKAGE:-}" ]; then
  cargo build --locked --release --example locked_package --manifest-path "$root/Cargo.toml" >&2
  LOCKED_PACKAGE=${CARGO_TARGET_DIR:-$root/target}/release/examples/locked_package
fi

# warm_start SPEC PEER PEER_COMMAND [ARGUMENT]
warm_start() (
  export MCPVOUCH_STORE=$scratch/store
  export PATH=$MCPVOUCH_INTEROP/node/bin:$PATH:$MCPVOUCH_INTEROP/auditable/bin
  cd "$scratch" || exit
  "$LOCKED_PACKAGE" lock "$1" >lock.json
  # shellcheck disable=SC2086
  "$LOCKED_PACKAGE" start lock.json ${4:-} >/dev/null
  # The client would not wait for the peer's first download.
  # shellcheck disable=SC2086
  $3 ${4:-} </dev/null >/dev/null 2>&1
  compare "Warm start of \`$1\`" 1 "$LOCKED_PACKAGE start lock.json ${4:-}" \
    "$2" "$LOCKED_PACKAGE command $3 ${4:-}"
)

filesystem=@modelcontextprotocol/server-filesystem@2026.8.31
warm_start "npm:$filesystem" '`npx -y`' "npx -y $filesystem" .
warm_start pypi:mcp-server-time@2026.10.19 '`uvx`' 'uvx mcp-server-time@2026.10.19'
