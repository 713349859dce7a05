"""Plays each case on standard input to the installed SDK's client, and prints a line for each:
null if every step worked, or else the step that did not, and why."""
import json
import logging
import sys
import warnings

import anyio
from mcp import ClientSession, types
from mcp.shared.message import SessionMessage

logging.disable()
warnings.simplefilter("ignore")


def parse(message):
    if hasattr(types, "jsonrpc_message_adapter"):
        return types.jsonrpc_message_adapter.validate_json(json.dumps(message), by_name=False)
    return types.JSONRPCMessage.model_validate_json(json.dumps(message))


async def serve(steps, requests, responses):
    answers = {step["method"]: step["responses"][0] for step in steps}
    async for sent in requests:
        request = sent.message.model_dump()
        if "id" not in request:
            continue
        try:
            message = parse(answers[request["method"]] | {"id": request["id"]})
        except ValueError:
            # A real transport drops what it cannot parse, and the request then times out.
            error = {"code": -32700, "message": "the response was not parsed"}
            message = parse({"jsonrpc": "2.0", "id": request["id"], "error": error})
        await responses.send(SessionMessage(message))


async def first_refusal(session, steps):
    async def list_tools(sent):
        if len((await session.list_tools()).tools) < len(sent["tools"]):
            raise RuntimeError("a tool was left out")

    requests = {
        "initialize": lambda _: session.initialize(),
        "server/discover": lambda _: session.discover(),
        "tools/list": list_tools,
        "prompts/list": lambda _: session.list_prompts(),
        "resources/list": lambda _: session.list_resources(),
        "resources/templates/list": lambda _: session.list_resource_templates(),
        "tools/call": lambda _: session.call_tool("lookup", {}),
        "prompts/get": lambda _: session.get_prompt("lookup"),
        "resources/read": lambda _: session.read_resource("notes://lookup"),
    }
    for step in steps:
        try:
            await requests[step["method"]](step["responses"][0]["result"])
        except Exception as error:
            return {"method": step["method"], "why": " ".join(str(error).split())[:200]}
    return None


async def main():
    for line in sys.stdin:
        steps = json.loads(line)["steps"]
        to_server, requests = anyio.create_memory_object_stream(8)
        responses, from_server = anyio.create_memory_object_stream(8)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(serve, steps, requests, responses)
            async with ClientSession(from_server, to_server) as session:
                print(json.dumps(await first_refusal(session, steps)))
            tasks.cancel_scope.cancel()


anyio.run(main)
