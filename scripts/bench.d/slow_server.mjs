// A stateless MCP server that takes 50 ms over every request. Each path is a server of its own.
import { createServer } from 'node:http';

const lookup = (path) => ({
  name: `lookup${path.replaceAll('/', '_')}`,
  description: 'Returns a fixed value.',
  inputSchema: { type: 'object', properties: {} },
  annotations: { readOnlyHint: true },
});

function answer({ method, params }, { url, headers }) {
  if (headers.origin) return [403, { error: { code: -32000, message: 'Forbidden' } }];
  if (headers['mcp-method'] !== method) return [400, { error: { code: -32020, message: 'Header mismatch' } }];
  if (headers['mcp-protocol-version'] !== '2026-07-28') {
    return [400, { error: { code: -32022, message: 'Unsupported', data: { supported: ['2026-07-28'] } } }];
  }
  const result = (members) => [200, { result: { resultType: 'complete', ttlMs: 0, cacheScope: 'public', ...members } }];
  switch (method) {
    case 'server/discover': return result({ supportedVersions: ['2026-07-28'], capabilities: { tools: {} } });
    case 'tools/list': return result({ tools: [lookup(url)] });
    case 'tools/call':
      if (params?.name === lookup(url).name) return result({ content: [{ type: 'text', text: 'a value' }] });
      return [400, { error: { code: -32602, message: 'Unknown tool' } }];
    default: return [404, { error: { code: -32601, message: 'Method not found' } }];
  }
}

const server = createServer(async (request, response) => {
  let [status, body] = [405, {}];
  try {
    const text = Buffer.concat(await request.toArray());
    if (request.method === 'POST') {
      const message = JSON.parse(text);
      [status, body] = answer(message, request);
      body.id = message.id;
    }
  } catch {
    [status, body] = [400, { error: { code: -32700, message: 'Parse error' } }];
  }
  const send = () => response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify({ jsonrpc: '2.0', ...body }));
  setTimeout(send, 50);
});
server.listen(0, '127.0.0.1', () => console.log(`port ${server.address().port}`));
