# shellcheck shell=bash
# The official conformance suite, and an OAuth server that we did not write.
need_npm conformance @modelcontextprotocol/conformance@0.2.0-alpha.12
need_npm oidc oidc-provider@9.13.3
# The suite runs in a network namespace, whose loopback `ip` brings up.
need_apt iproute2
# shellcheck disable=SC2154
if $run_tests; then (cd "$root" && cargo build --locked --example conformance-client); fi
