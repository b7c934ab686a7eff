// The official TypeScript SDK 2. Usage: stdio | json | sse
import { createServer } from "node:http";
import { localhostOriginValidation, toNodeHandler } from "@modelcontextprotocol/node";
import { McpServer, createMcpHandler } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { listen } from "./listen.mjs";
import { addNotes } from "./notes.mjs";

const mode = process.argv[2];
const capabilities = { extensions: { "io.modelcontextprotocol/ui": {} } };
const createNotesServer = () => addNotes(new McpServer({ name: "notes", version: "1" }, { capabilities }));

if (mode === "stdio") {
  serveStdio(createNotesServer);
} else {
  const allowsOrigin = localhostOriginValidation();
  const handleRequest = toNodeHandler(createMcpHandler(createNotesServer, { responseMode: mode }));
  const server = createServer((request, response) => allowsOrigin(request, response) && handleRequest(request, response));
  await listen(server);
}
