// Runs a command whose HTTPS proxy is a loopback server that stands in for every CDN.
//
//   node cdn.mjs COMMAND...
//
// The server responds with the file of that name in cdn/, and appends each tunnel's target to tunnels.log.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { basename } from "node:path";

for (const options of [
  "-subj /CN=authority -keyout ca.key -out ca.pem",
  "-subj /CN=cdn -keyout cdn.key -out cdn.pem -CA ca.pem -CAkey ca.key -addext subjectAltName=DNS:cdn.test -addext basicConstraints=CA:FALSE",
]) {
  execFileSync("openssl", `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes ${options}`.split(" "), { stdio: "ignore" });
}
writeFileSync("tunnels.log", "");
const cdn = https.createServer({ key: readFileSync("cdn.key"), cert: readFileSync("cdn.pem") }, (request, response) =>
  response.end(readFileSync(`cdn/${basename(request.url)}`)),
);
const proxy = http.createServer().on("connect", (request, socket) => {
  appendFileSync("tunnels.log", `${request.url}\n`);
  socket.write("HTTP/1.1 200 OK\r\n\r\n");
  cdn.emit("connection", socket);
});
await once(proxy.listen(0, "127.0.0.1"), "listening");

const [program, ...args] = process.argv.slice(2);
const env = { PATH: process.env.PATH, SSL_CERT_FILE: "ca.pem", HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}` };
const [exitCode] = await once(spawn(program, args, { env, stdio: "inherit" }), "exit");
process.exit(exitCode);
