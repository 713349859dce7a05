// A Sigstore on loopback, from the handlers of @sigstore/mock, and an imitation of the endpoint at
// which a GitHub Actions job asks for its identity. It writes trusted_root.json and
// signing_config.json into its working folder, prints its origin, and ends when stdin closes.
// Each request is appended to requests.ndjson.
//
// With NO_LOGS set, its root and its certificates have no log, like GitHub's. With BUSY set, each
// route answers its first request with 503.

const crypto = require("node:crypto");
const fs = require("node:fs");
const http = require("node:http");
const mock = require("@sigstore/mock");
const asn1js = require("asn1js");
const pkijs = require("pkijs");

const { NO_LOGS, BUSY } = process.env;
const keyPair = () => crypto.generateKeyPairSync("ec", { namedCurve: "P-256" });
const sha256 = (bytes) => crypto.createHash("sha256").update(bytes).digest();
const base64 = (bytes) => Buffer.from(bytes).toString("base64");
const validFor = { start: "2020-01-01T00:00:00Z" };

// The real log stores the hashes of an envelope, where the mock stores whatever is proposed.
function asStored(entry) {
  if (entry.kind !== "dsse") return entry;
  const { envelope, verifiers } = entry.spec.proposedContent;
  const { payload, signatures } = JSON.parse(envelope);
  const hash = (bytes) => ({ algorithm: "sha256", value: sha256(bytes).toString("hex") });
  const spec = {
    envelopeHash: hash(envelope),
    payloadHash: hash(Buffer.from(payload, "base64")),
    signatures: signatures.map(({ sig }) => ({ signature: sig, verifier: verifiers[0] })),
  };
  return { ...entry, spec };
}

// Clients send RFC 3161 DER with a nonce too long for a number, where the mock reads JSON.
function timestamper(authority) {
  const plainInfo = authority.tstInfo.bind(authority);
  authority.tstInfo = ({ nonce, ...rest }) => Object.assign(plainInfo({ ...rest, nonce: 0 }), { nonce });
  // Sigstore's authority states whole seconds, and the Rust client reads nothing finer.
  authority.getCurrentTime = () => new Date(Math.floor(Date.now() / 1000) * 1000);
  return (der) => {
    const request = new pkijs.TimeStampReq({ schema: asn1js.fromBER(new Uint8Array(der)).result });
    return authority.timestamp({
      artifactHash: request.messageImprint.hashedMessage.valueBlock.valueHexView,
      hashAlgorithmOID: request.messageImprint.hashAlgorithm.algorithmId,
      nonce: request.nonce,
      policyOID: "1.3.6.1.4.1.57264.2",
      certReq: request.certReq,
    });
  };
}

function writeTrust(origin, { logKey, ctKey, ca, authority }) {
  const log = ({ publicKey }) => {
    const der = publicKey.export({ format: "der", type: "spki" });
    return {
      baseUrl: origin,
      hashAlgorithm: "SHA2_256",
      publicKey: { rawBytes: base64(der), keyDetails: "PKIX_ECDSA_P256_SHA_256", validFor },
      logId: { keyId: base64(sha256(der)) },
    };
  };
  const chain = (...certificates) => ({
    subject: { organization: "loopback", commonName: "loopback" },
    uri: origin,
    certChain: { certificates: certificates.map((der) => ({ rawBytes: base64(der) })) },
    validFor,
  });
  const service = (url) => [{ url, majorApiVersion: 1, validFor, operator: "loopback" }];
  const root = {
    mediaType: "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
    tlogs: NO_LOGS ? [] : [log(logKey)],
    ctlogs: NO_LOGS ? [] : [log(ctKey)],
    certificateAuthorities: [chain(ca.rootCertificate)],
    timestampAuthorities: [chain(authority.intCertificate, authority.rootCertificate)],
  };
  const config = {
    mediaType: "application/vnd.dev.sigstore.signingconfig.v0.2+json",
    caUrls: service(origin),
    rekorTlogUrls: service(origin),
    rekorTlogConfig: { selector: "ANY" },
    tsaUrls: service(`${origin}/api/v1/timestamp`),
    tsaConfig: { selector: "ANY" },
  };
  fs.writeFileSync("trusted_root.json", JSON.stringify(root));
  fs.writeFileSync("signing_config.json", JSON.stringify(config));
}

async function serve(server) {
  const origin = `http://127.0.0.1:${server.address().port}`;
  const [logKey, ctKey] = [keyPair(), keyPair()];
  const ca = await mock.initializeCA(keyPair(), NO_LOGS ? undefined : await mock.initializeCTLog(ctKey));
  const log = await mock.initializeTLog(origin, logKey);
  const authority = await mock.initializeTSA(keyPair());
  const [fulcio, timestamp] = [mock.fulcioHandler(ca), timestamper(authority)];
  const json = (status, body) => [status, "application/json", body];
  const routes = {
    [fulcio.path]: async (body) => {
      const { statusCode, response } = await fulcio.fn(body);
      return json(statusCode, response);
    },
    "/api/v1/log/entries": async (body) => json(201, JSON.stringify(await log.log(asStored(JSON.parse(body))))),
    "/api/v1/timestamp": async (body) => [201, "application/timestamp-reply", await timestamp(body)],
    "/job-token?api-version=2.0&audience=sigstore": async (_, { authorization }) =>
      authorization === "Bearer job-secret"
        ? json(200, JSON.stringify({ value: process.env.JOB_IDENTITY_TOKEN }))
        : json(403, "{}"),
  };
  const busy = new Set(BUSY ? Object.keys(routes) : []);
  server.on("request", async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    fs.appendFileSync("requests.ndjson", `${JSON.stringify({ url: request.url, body: body.toString() })}\n`);
    const route = routes[request.url] ?? (() => json(404, "{}"));
    const [status, type, reply] = busy.delete(request.url) ? json(503, "{}") : await route(body, request.headers);
    response.writeHead(status, { "content-type": type }).end(reply);
  });
  writeTrust(origin, { logKey, ctKey, ca, authority });
  console.log(origin);
}

const server = http.createServer().listen(0, "127.0.0.1", () => serve(server));
process.stdin.on("end", () => process.exit()).resume();
