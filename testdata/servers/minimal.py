"""A minimal server on Python's mcp 2: `python minimal.py stdio|http`."""

import socket
import sys

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("calculator", version="1.0.0")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add(a: float, b: float) -> float:
    """Adds two numbers."""
    return a + b


@server.resource("constants://pi")
def pi() -> str:
    return "3.14159"


@server.prompt()
def explain(topic: str) -> str:
    """Asks for an explanation."""
    return f"Explain {topic}."


if sys.argv[1] == "stdio":
    server.run()
else:
    config = uvicorn.Config(server.streamable_http_app(), log_level="warning")
    listener = socket.create_server(("127.0.0.1", 0))
    print("port", listener.getsockname()[1], flush=True)
    uvicorn.Server(config).run([listener])
