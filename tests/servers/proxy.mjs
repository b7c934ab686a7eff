// A proxy that logs the target of each CONNECT to proxy.log, and tunnels it to one loopback port. Usage: PORT
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { listen } from "./listen.mjs";

const port = Number(process.argv[2]);
const proxy = createServer().on("connect", (request, client) => {
  appendFileSync("proxy.log", `${request.url}\n`);
  const server = connect(port, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
  client.on("error", () => server.destroy()).pipe(server);
  server.on("error", () => client.destroy()).pipe(client);
});
await listen(proxy);
