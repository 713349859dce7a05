# shellcheck shell=bash
# The official conformance suite, and an OAuth server that we did not write.
need_npm conformance @modelcontextprotocol/conformance@0.2.0-alpha.12
need_npm oidc oidc-provider@9.13
