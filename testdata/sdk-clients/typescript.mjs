// typescript.mjs MAJOR: plays each case on standard input to that TypeScript SDK's client, and
// prints a line for each: null if every step worked, or else the step that did not, and why.
import { createInterface } from "node:readline";

const { Client, deserializeMessage } =
  process.argv[2] === "1"
    ? {
        ...(await import("@modelcontextprotocol/sdk/client/index.js")),
        ...(await import("@modelcontextprotocol/sdk/shared/stdio.js")),
      }
    : await import("@modelcontextprotocol/client");

const print = console.log;
console.log = console.debug = console.warn = () => {};

class Script {
  constructor(steps) {
    this.answers = new Map(steps.map(({ method, responses }) => [method, [...responses]]));
  }
  async start() {}
  async close() {
    this.onclose?.();
  }
  async send({ id, method }) {
    if (id === undefined) return;
    const left = this.answers.get(method);
    const response = left.length > 1 ? left.shift() : left[0];
    // A real transport drops what it cannot parse, and the request then times out.
    const message = deserializeMessage(JSON.stringify({ ...response, id }));
    queueMicrotask(() => this.onmessage(message));
  }
}

async function play({ revision, steps }) {
  const options = revision >= "2026" ? { versionNegotiation: { mode: { pin: revision } } } : {};
  const client = new Client({ name: "sample", version: "1" }, options);
  const connect = () => client.connect(new Script(steps));
  const requests = {
    initialize: connect,
    "server/discover": connect,
    "tools/list": async (sent) => {
      const { tools } = await client.listTools();
      if (tools.length < sent.tools.length) throw new Error("a tool was left out");
    },
    "prompts/list": () => client.listPrompts(),
    "resources/list": () => client.listResources(),
    "resources/templates/list": () => client.listResourceTemplates(),
    "tools/call": () => client.callTool({ name: "lookup", arguments: {} }),
    "prompts/get": () => client.getPrompt({ name: "lookup" }),
    "resources/read": () => client.readResource({ uri: "notes://lookup" }),
  };
  for (const { method, responses } of steps) {
    try {
      await requests[method](responses[0].result);
    } catch (error) {
      return { method, why: String(error).replace(/\s+/g, " ").slice(0, 200) };
    }
  }
  return null;
}

for await (const line of createInterface({ input: process.stdin })) {
  print(JSON.stringify(await play(JSON.parse(line))));
}
