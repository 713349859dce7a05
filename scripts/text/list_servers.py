"""Saves what the pinned servers of a file in testdata/text/servers list, a JSON file each.

Usage: list_servers.py SERVERS FOLDER

Each is installed with scripts off or from wheels, and runs with no network, no home folder and
made-up keys. bun, node, uv and bwrap must be on the PATH. Files that exist are kept.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

SECONDS_TO_LIST = 120
SETTING = re.compile(
    r"\b[A-Z][A-Z0-9_]*_(?:KEY|TOKEN|SECRET|PASSWORD|PAT|ID|USER|USERNAME|EMAIL|DOMAIN|URL)\b"
)


def install(registry: str, name: str, version: str, folder: Path) -> tuple[list[str], str]:
    """Returns the command that starts the server, and its README."""
    if registry == "npm":
        # Bun only installs, several times as fast as npm.
        (folder / "package.json").write_text("{}")
        run(["bun", "add", "--ignore-scripts", "--omit=optional", "--cwd", str(folder), f"{name}@{version}"])
        package = folder / "node_modules" / name
        programs = json.loads((package / "package.json").read_text())["bin"]
        program = programs if isinstance(programs, str) else programs[likeliest(list(programs))]
        readme = "".join(file.read_text(errors="replace") for file in package.glob("[Rr][Ee][Aa][Dd]*.md"))
        return [program_path("node"), str(package / program)], readme
    run(["uv", "venv", "--python", "/usr/bin/python3", str(folder)])
    command = ["uv", "pip", "install", "--only-binary", ":all:", "--python", str(folder), f"{name}=={version}"]
    try:
        # Many servers allow any version of the SDK, and run only with the first.
        run([*command, "mcp<2"])
    except subprocess.CalledProcessError:
        run(command)
    metadata = next(folder.glob(f"lib/*/site-packages/{name.replace('-', '_')}-*.dist-info"))
    section = (metadata / "entry_points.txt").read_text().split("[console_scripts]")[1].split("\n[")[0]
    program = likeliest(re.findall(r"^(\S+) *=", section, re.MULTILINE))
    return [str(folder / "bin" / program)], (metadata / "METADATA").read_text()


def run(command: list[str]) -> None:
    subprocess.run(command, check=True, capture_output=True, timeout=900)


def program_path(name: str) -> str:
    return os.path.realpath(shutil.which(name) or sys.exit(f"put {name} on the PATH"))


def likeliest(programs: list[str]) -> str:
    return min(programs, key=lambda program: ("mcp" not in program, len(program)))


def made_up_settings(readme: str) -> dict[str, str]:
    values = {"URL": "https://service.example", "EMAIL": "user@service.example", "DOMAIN": "service.example"}
    return {name: values.get(name.rsplit("_", 1)[1], "0" * 32) for name in SETTING.findall(readme)}


def confined(command: list[str], folder: Path) -> list[str]:
    readable = ["/usr", "/bin", "/lib", "/lib64", "/etc/passwd", str(Path(program_path("node")).parents[1])]
    return [
        *[program_path("unshare"), "--map-root-user", "--net", program_path("bwrap")],
        *["--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session", "--cap-drop", "ALL"],
        *["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--chdir", "/tmp"],
        *[word for path in readable for word in ("--ro-bind-try", path, path)],
        *["--bind", str(folder), str(folder), *command],
    ]


def list_catalog(command: list[str], settings: dict[str, str]) -> dict[str, Any]:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=settings, text=True, errors="replace"
    ) as server:

        def send(message: dict[str, Any]) -> None:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        def ask(method: str, params: dict[str, Any]) -> dict[str, Any]:
            send({"id": method, "method": method, "params": params})
            for line in server.stdout or []:
                if line.startswith("{") and f'"{method}"' in line and (reply := json.loads(line)).get("id") == method:
                    return reply.get("result", {})
            raise EOFError(f"no answer to {method}")

        deadline = threading.Timer(SECONDS_TO_LIST, server.kill)
        deadline.start()
        try:
            client = {"name": "list-servers", "version": "1"}
            greeting = ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
            send({"method": "notifications/initialized"})
            catalog: dict[str, Any] = {"initialize": greeting}
            for kind in ("tools", "prompts"):
                catalog[kind] = []
                page: dict[str, Any] | None = {} if kind in greeting["capabilities"] else None
                while page is not None:
                    result = ask(f"{kind}/list", page)
                    catalog[kind] += result.get(kind, [])
                    page = {"cursor": result["nextCursor"]} if result.get("nextCursor") else None
            return catalog
        finally:
            deadline.cancel()
            server.kill()


def save(line: str, output: Path) -> bool:
    spec, *arguments = line.split()
    registry, pinned = spec.split(":")
    name, version = pinned.rsplit("@", 1)
    file = output / f"{registry}-{name.lstrip('@').replace('/', '-')}.json"
    if file.exists():
        return True
    try:
        with tempfile.TemporaryDirectory() as folder:
            command, readme = install(registry, name, version, Path(folder))
            settings = {**made_up_settings(readme), "HOME": "/tmp", "PATH": f"{Path(program_path('node')).parent}:/usr/bin"}
            catalog = list_catalog(confined(command + arguments, Path(folder)), settings)
        if not catalog["tools"]:
            raise ValueError("it lists no tools")
    except (OSError, EOFError, LookupError, StopIteration, ValueError, subprocess.SubprocessError) as error:
        print(f"{spec}: {error}", file=sys.stderr, flush=True)
        return False
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps({"package": name, "version": version, **catalog}))
    print(f"{spec}: {len(catalog['tools'])} tools", flush=True)
    return True


if __name__ == "__main__":
    servers, destination = map(Path, sys.argv[1:])
    lines = [line for line in servers.read_text().splitlines() if line and not line.startswith("#")]
    with ThreadPoolExecutor(3) as pool:
        sys.exit(0 if all(list(pool.map(lambda line: save(line, destination), lines))) else 1)
