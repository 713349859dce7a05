"""tour.py COMMAND...: uses server-everything with the installed SDK's client, and prints all that it saw."""
import json
import sys

import anyio
from mcp import ClientSession, StdioServerParameters, stdio_client, types


async def sample(context, params):
    content = types.TextContent(type="text", text="from the model")
    return types.CreateMessageResult(model="m", role="assistant", content=content)


async def elicit(context, params):
    return types.ElicitResult(action="accept", content={"name": "Ada"})


async def main():
    reports = []

    async def report(progress, total, message):
        reports.append(progress)

    server = StdioServerParameters(command=sys.argv[1], args=sys.argv[2:])
    async with stdio_client(server) as streams:
        async with ClientSession(*streams, sampling_callback=sample, elicitation_callback=elicit) as session:
            long = {"duration": 1, "steps": 3}
            seen = [
                await session.initialize(),
                await session.call_tool("trigger-long-running-operation", long, progress_callback=report),
                await session.call_tool("trigger-sampling-request", {"prompt": "a"}),
                await session.call_tool("trigger-elicitation-request", {}),
                await session.list_tools(),
                await session.list_prompts(),
                await session.list_resource_templates(),
                await session.list_resources(),
                await session.get_prompt("simple-prompt"),
            ]
    print(json.dumps({"progress": reports[0], "seen": [it.model_dump(mode="json") for it in seen]}))


anyio.run(main)
