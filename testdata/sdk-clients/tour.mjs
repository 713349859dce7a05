// tour.mjs MAJOR COMMAND...: uses server-everything with that TypeScript SDK's client, and prints all that it saw.
const [major, command, ...args] = process.argv.slice(2);
const isFirst = major === "1";
const { Client } = await import(isFirst ? "@modelcontextprotocol/sdk/client/index.js" : "@modelcontextprotocol/client");
const { StdioClientTransport } = await import(
  isFirst ? "@modelcontextprotocol/sdk/client/stdio.js" : "@modelcontextprotocol/client/stdio"
);
const schemas = await import("@modelcontextprotocol/sdk/types.js");

const client = new Client({ name: "tour", version: "1" }, { capabilities: { sampling: {}, elicitation: {} } });
client.setRequestHandler(isFirst ? schemas.CreateMessageRequestSchema : "sampling/createMessage", () => ({
  model: "m",
  role: "assistant",
  content: { type: "text", text: "from the model" },
}));
client.setRequestHandler(isFirst ? schemas.ElicitRequestSchema : "elicitation/create", () => ({
  action: "accept",
  content: { name: "Ada" },
}));
await client.connect(new StdioClientTransport({ command, args }));

const call = (name, given, options) =>
  isFirst ? client.callTool({ name, arguments: given }, undefined, options) : client.callTool({ name, arguments: given }, options);
const reports = [];
const seen = {
  echo: await call("echo", { message: "hello" }),
  long: await call("trigger-long-running-operation", { duration: 1, steps: 3 }, { onprogress: (it) => reports.push(it) }),
  // The last report races with the result.
  first: reports[0],
  sampled: await call("trigger-sampling-request", { prompt: "a" }),
  elicited: await call("trigger-elicitation-request", {}),
  instructions: client.getInstructions(),
  server: client.getServerVersion(),
  tools: await client.listTools(),
  prompts: await client.listPrompts(),
  templates: await client.listResourceTemplates(),
  resources: await client.listResources(),
  prompt: await client.getPrompt({ name: "simple-prompt" }),
};
await client.close();
console.log(JSON.stringify(seen));
