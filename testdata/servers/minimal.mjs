// A minimal server on the TypeScript SDK 2: `node minimal.mjs stdio|http`, beside its node_modules.
import { createServer } from 'node:http';
import { localhostOriginValidation, toNodeHandler } from '@modelcontextprotocol/node';
import { McpServer, createMcpHandler } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

function calculator() {
  const server = new McpServer({ name: 'calculator', version: '1.0.0' });
  server.registerTool(
    'add',
    {
      description: 'Adds two numbers.',
      inputSchema: z.object({ a: z.number(), b: z.number() }),
      outputSchema: z.object({ sum: z.number() }),
      annotations: { readOnlyHint: true },
    },
    ({ a, b }) => ({ content: [{ type: 'text', text: `${a + b}` }], structuredContent: { sum: a + b } }),
  );
  server.registerResource('pi', 'constants://pi', { mimeType: 'text/plain' }, (uri) => ({
    contents: [{ uri: uri.href, text: '3.14159' }],
  }));
  server.registerPrompt(
    'explain',
    { description: 'Asks for an explanation.', argsSchema: z.object({ topic: z.string() }) },
    ({ topic }) => ({ messages: [{ role: 'user', content: { type: 'text', text: `Explain ${topic}.` } }] }),
  );
  return server;
}

if (process.argv[2] === 'stdio') {
  serveStdio(calculator);
} else {
  const allowed = localhostOriginValidation();
  const handle = toNodeHandler(createMcpHandler(calculator));
  const http = createServer((request, response) => allowed(request, response) && handle(request, response));
  http.listen(0, '127.0.0.1', () => console.log(`port ${http.address().port}`));
}
