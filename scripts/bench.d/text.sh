# shellcheck shell=bash disable=SC2154
# The catalog checks, beside Cisco's scanner with its offline rules.

need_pip mcp-scanner cisco-ai-mcp-scanner==4.8.7

count=$(python3 - "$MCPVOUCH_DATA/catalogs" "$scratch" <<'END'
import json, pathlib, sys

corpus, scratch = map(pathlib.Path, sys.argv[1:])
tools = [tool for file in sorted(corpus.glob("*.json")) for tool in json.loads(file.read_text())["tools"]]
prose = " ".join(tool.get("description", "") for tool in tools) * 20
catalogs = {
    "tools-1": tools,
    "tools-10": [{**tool, "name": f"{tool['name']}_{copy}"} for copy in range(10) for tool in tools],
    "prose-1": [{**tools[0], "description": prose[:100_000]}],
    "prose-10": [{**tools[0], "description": prose[:1_000_000]}],
}
for name, listed in catalogs.items():
    (scratch / f"{name}.json").write_text(json.dumps({"tools": listed}))
print(len(tools))
END
)

judge="$MCPVOUCH check --catalog $scratch"
# The scanner fetches a price list when it starts, so it runs with no network.
compare "Judge the corpus's $count tools" 50 "$judge/tools-1.json" 'mcp-scanner 4.8.7' \
  "unshare --map-root-user --net $MCPVOUCH_INTEROP/mcp-scanner/bin/mcp-scanner --analyzers yara static --tools $scratch/tools-1.json"
scaling "Judge $count tools, and ten times as many" 10 "$judge/tools-1.json" "$judge/tools-10.json"
scaling 'Judge a description of 100 KB, and of 1 MB' 10 "$judge/prose-1.json" "$judge/prose-10.json"
