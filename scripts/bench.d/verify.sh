# shellcheck shell=bash disable=SC2154
# Verifying a keyless bundle of the public Sigstore beside cosign, and a statement ten times as large.
need_conda cosign cosign=3.0.4

# Both programs read the same root from a file, so that neither needs the network.
verify_suite=$MCPVOUCH_DATA/sigstore-conformance
verify_case=$verify_suite/trust-root-tlog-validity-end-inclusive
verify_flags="--bundle $verify_case/bundle.sigstore.json --trusted-root $verify_case/trusted_root.json"
verify_flags+=" --certificate-identity https://github.com/sigstore-conformance/extremely-dangerous-public-oidc-beacon/.github/workflows/extremely-dangerous-oidc-beacon.yml@refs/heads/main"
verify_flags+=" --certificate-oidc-issuer https://token.actions.githubusercontent.com"
compare "Verify a keyless bundle" 15 \
  "$MCPVOUCH verify-artifact $verify_flags $verify_suite/a.txt" \
  "cosign 3.0.4" "$MCPVOUCH_INTEROP/cosign/bin/cosign verify-blob $verify_flags $verify_suite/a.txt"

# A signed statement with this many tools: a saved catalog's report, renamed to a server's.
signed_statement() {
  python3 -c '
import json, sys
fields = {f"field_{n}": {"type": "string", "description": "A field."} for n in range(5)}
tool = {"description": "Looks a record up. " * 20, "inputSchema": {"type": "object", "properties": fields}}
json.dump({"tools": [{"name": f"tool_{n}", **tool} for n in range(int(sys.argv[1]))]}, sys.stdout)
' "$1" >"$scratch/verify-tools.json"
  "$MCPVOUCH" check --catalog "$scratch/verify-tools.json" --output json --exit-zero |
    python3 -c 'import json, sys; json.dump({**json.load(sys.stdin), "target": {"transport": "stdio", "endpoint": "server"}}, sys.stdout)' |
    "$MCPVOUCH" attest |
    MCPVOUCH_KEY_PASSWORD=bench "$MCPVOUCH" sign --key "$scratch/verify.key" >"$scratch/verify-$1.json"
}
MCPVOUCH_KEY_PASSWORD=bench "$MCPVOUCH" keygen --out "$scratch/verify" >/dev/null
signed_statement 500
signed_statement 5000
verify_gate="--key $scratch/verify.pub --allow-partial --transport stdio --endpoint server"
scaling "Verify a statement of 500 and of 5,000 tools" 10 \
  "$MCPVOUCH verify $scratch/verify-500.json $verify_gate" \
  "$MCPVOUCH verify $scratch/verify-5000.json $verify_gate"
