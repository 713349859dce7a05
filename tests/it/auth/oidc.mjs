// oidc-provider on loopback, and a gateway that admits only its tokens to the server at UPSTREAM.
// It prints the gateway's URL, and ends when its standard input closes.
import http from "node:http";
import { pathToFileURL } from "node:url";

const [providerModule, upstream] = process.argv.slice(2);
const { default: Provider, errors } = await import(pathToFileURL(providerModule));

async function listen() {
  const server = http.createServer();
  await new Promise((ready) => server.listen(0, "127.0.0.1", ready));
  return [server, `http://127.0.0.1:${server.address().port}`];
}
const [issuerServer, issuer] = await listen();
const [gateway, origin] = await listen();
const resource = `${origin}/mcp`;
const metadataPath = "/.well-known/oauth-protected-resource/mcp";

const provider = new Provider(issuer, {
  clients: [{
    client_id: "ci", client_secret: "a secret+of/ci", grant_types: ["client_credentials"],
    redirect_uris: [], response_types: [],
  }],
  clockTolerance: 0,
  ttl: { AccessToken: 3, ClientCredentials: 600, RefreshToken: 600, Grant: 600, Session: 600, Interaction: 600 },
  features: {
    clientCredentials: { enabled: true },
    devInteractions: { enabled: false },
    registration: { enabled: true },
    revocation: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo(_context, indicator) {
        if (indicator !== resource) throw new errors.InvalidTarget();
        return { scope: "read", audience: resource, accessTokenFormat: "opaque" };
      },
    },
  },
});

const handle = provider.callback();
issuerServer.on("request", async (request, response) => {
  if (!request.url.startsWith("/interaction/")) return handle(request, response);
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: "user", clientId: params.client_id });
  grant.addOIDCScope("offline_access");
  grant.addResourceScope(resource, "read");
  const approval = { login: { accountId: "user" }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, approval);
});

gateway.on("request", async (request, response) => {
  if (request.url === metadataPath) {
    response.setHeader("content-type", "application/json");
    return response.end(JSON.stringify({ resource, authorization_servers: [issuer], scopes_supported: ["read"] }));
  }
  const { authorization = "", host, ...headers } = request.headers;
  const value = authorization.replace("Bearer ", "");
  const token = (await provider.AccessToken.find(value)) ?? (await provider.ClientCredentials.find(value));
  if (token?.aud !== resource) {
    response.writeHead(401, { "www-authenticate": `Bearer resource_metadata="${origin}${metadataPath}"` });
    return response.end();
  }
  const onward = http.request(upstream, { method: request.method, headers, agent: false }, (answer) => {
    response.writeHead(answer.statusCode, answer.headers).flushHeaders();
    answer.pipe(response);
  });
  request.pipe(onward.on("error", () => response.destroy()));
});

console.log(resource);
process.stdin.on("end", () => process.exit()).resume();
