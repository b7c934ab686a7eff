// One loopback port that stands in for every host, port and scheme that a view names.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import net from "node:net";

const TLS_HANDSHAKE = 22;

function createCertificate() {
  const pem = execFileSync(
    "openssl",
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout -".split(" "),
    { stdio: ["ignore", "pipe", "ignore"] },
  );
  return { key: pem, cert: pem };
}

/** `createResponse(url)` gives `{ status, headers, body }`. A WebSocket is shown to it and then dropped. */
export async function startNetwork(createResponse) {
  const getRequestUrl = (request, scheme) =>
    new URL(`${scheme}${request.socket.encrypted ? "s" : ""}://${request.headers.host}${request.url}`);
  const plain = http.createServer();
  const secure = https.createServer(createCertificate());
  for (const server of [plain, secure]) {
    server.on("request", (request, response) => {
      const { status = 200, headers, body } = createResponse(getRequestUrl(request, "http"));
      response.writeHead(status, { "access-control-allow-origin": "*", "cache-control": "no-store", ...headers });
      response.end(body);
    });
    server.on("upgrade", (request, socket) => {
      createResponse(getRequestUrl(request, "ws"));
      socket.end("HTTP/1.1 400 Bad Request\r\n\r\n");
    });
  }
  const listener = net.createServer((socket) => {
    socket.on("error", () => socket.destroy());
    socket.once("data", (first) => {
      socket.pause().unshift(first);
      (first[0] === TLS_HANDSHAKE ? secure : plain).emit("connection", socket);
      process.nextTick(() => socket.resume());
    });
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  return listener;
}
