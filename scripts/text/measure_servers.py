"""Prints what the text checks report in a folder of saved catalogs, and how often.

Usage: measure_servers.py MCPVOUCH FOLDER
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any


def reported(program: str, catalog: Path) -> list[dict[str, Any]]:
    ran = subprocess.run([program, "check", "--catalog", catalog, "--output", "json"], capture_output=True, text=True)
    if ran.returncode not in (0, 2):
        sys.exit(f"{catalog}: {ran.stderr}")
    findings = [finding for finding in json.loads(ran.stdout)["findings"] if finding["id"].startswith("catalog.text.")]
    return [item for finding in findings for item in finding.get("items", []) if item["status"] in ("warn", "fail")]


def measure(program: str, catalogs: list[Path]) -> None:
    worst: dict[tuple[str, str, str], str] = {}
    for catalog in catalogs:
        for item in reported(program, catalog):
            print(f"{item['status']} {catalog.stem} {item['kind']} {item['name']}: {item['detail']}")
            entry = (catalog.stem, item["kind"], item["name"])
            worst[entry] = "fail" if worst.get(entry) == "fail" else item["status"]
    tools = sum(len(json.loads(catalog.read_text())["tools"]) for catalog in catalogs)
    verdicts = [status for (_, kind, _), status in worst.items() if kind == "tool"]
    print(f"Of {tools} tools, {verdicts.count('fail')} fail and {verdicts.count('warn')} warn.")
    print(f"Of {len(catalogs)} servers, {len({server for server, _, _ in worst})} have a text finding.")


if __name__ == "__main__":
    measure(sys.argv[1], sorted(Path(sys.argv[2]).glob("*.json")))
