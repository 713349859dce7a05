# shellcheck shell=bash disable=SC2154
need_conda scanners syft=1.44 osv-scanner=2.2.2

# osv-scanner fails without a database. An empty one adds nothing to its time.
export OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY=$scratch/osv SYFT_CHECK_FOR_APP_UPDATE=false
mkdir -p "$scratch/osv/osv-scanner/npm"
python3 -c 'import sys, zipfile; zipfile.ZipFile(sys.argv[1], "w").close()' "$scratch/osv/osv-scanner/npm/all.zip"

scanners=$MCPVOUCH_INTEROP/scanners/bin
project=$MCPVOUCH_DATA/lockfiles/npm3-mcpjam-large
compare "BOM of 2,311 npm packages" 8 "$MCPVOUCH sbom $project" "osv-scanner 2.2.2" \
  "$scanners/osv-scanner scan source --offline --all-packages --format cyclonedx-1-5 $project"
compare "BOM of 2,311 npm packages" 80 "$MCPVOUCH sbom $project" "syft 1.44" \
  "$scanners/syft scan dir:$project --quiet --output cyclonedx-json"

# The same lockfile with nine renamed copies of every package and edge.
mkdir -p "$scratch/tenfold"
python3 - "$project/package-lock.json" >"$scratch/tenfold/package-lock.json" <<'END'
import json, sys

lockfile = json.load(open(sys.argv[1]))
for path, entry in list(lockfile["packages"].items()):
    if not path.startswith("node_modules/") or entry.get("link"):
        continue
    for suffix in [f"-copy{n}" for n in range(9)]:
        copy = dict(entry)
        name = entry.get("name") or path.rsplit("node_modules/", 1)[1]
        copy["name"] = name + suffix
        copy["resolved"] = entry.get("resolved", "").replace(f"/{name}/", f"/{name}{suffix}/")
        for group in ["dependencies", "optionalDependencies", "peerDependencies"]:
            if group in entry:
                copy[group] = {need + suffix: wanted for need, wanted in entry[group].items()}
        lockfile["packages"][path.replace("/node_modules/", f"{suffix}/node_modules/") + suffix] = copy
json.dump(lockfile, sys.stdout, indent=2)
END
scaling "BOM of a lockfile, and of one ten times as large" 10 \
  "$MCPVOUCH sbom $project" "$MCPVOUCH sbom $scratch/tenfold"
