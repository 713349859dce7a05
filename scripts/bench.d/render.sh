# shellcheck shell=bash disable=SC2154
# Rendering at 200 and 2,000 tools. Each tool draws warnings and is called, so the findings, the
# catalog, the chart and the waterfall all grow. Judging the saved evidence again is part of the time.

cat >"$scratch/many_tools.py" <<'PYTHON'
import json, sys

tools = [{"name": f"get_item_{n}", "description": f"Returns the item numbered {n}. " * 8,
          "inputSchema": {"type": "object", "properties": {}}, "annotations": {"readOnlyHint": True}}
         for n in range(int(sys.argv[1]))]
results = {
    "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}},
                   "serverInfo": {"name": "many-tools", "version": "1"}},
    "tools/list": {"tools": tools},
    "tools/call": {"content": [{"type": "text", "text": "An item."}]},
    "ping": {},
}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = results.get(request["method"])
        answer = {"error": {"code": -32601, "message": "No such method"}} if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
PYTHON

for tools in 200 2000; do
  "$MCPVOUCH" check --exit-zero --log-level error --samples 2 --save-evidence \
    --report-dir "$scratch/tools-$tools" -- python3 "$scratch/many_tools.py" "$tools" >/dev/null
done

rendering() { echo "$MCPVOUCH check --exit-zero --from-evidence $scratch/tools-$1/evidence.json ${*:2}"; }
scaling "The page, 200 to 2,000 tools" 10 "$(rendering 200 --output html)" "$(rendering 2000 --output html)"
scaling "Every format, 200 to 2,000 tools" 10 \
  "$(rendering 200 --report-dir "$scratch/rendered")" "$(rendering 2000 --report-dir "$scratch/rendered")"
