// The official TypeScript SDK 1, with sessions. Usage: stdio | json | sse | oauth | http+sse
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { DemoInMemoryAuthProvider } from "@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { getOAuthProtectedResourceMetadataUrl, mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { listen } from "./listen.mjs";
import { addNotes } from "./notes.mjs";

const mode = process.argv[2];
const connectServer = (transport) => addNotes(new McpServer({ name: "notes", version: "1" })).connect(transport);

// Adds the SDK's authorization server, which checks the client, the redirect, PKCE and the resource.
function requireOauth(app, origin) {
  const resourceServerUrl = new URL("/mcp", origin);
  const provider = new DemoInMemoryAuthProvider((resource) => String(resource) === resourceServerUrl.href);
  app.use(mcpAuthRouter({ provider, issuerUrl: new URL(origin), resourceServerUrl, scopesSupported: ["notes"] }));
  const resourceMetadataUrl = getOAuthProtectedResourceMetadataUrl(resourceServerUrl);
  app.use("/mcp", requireBearerAuth({ verifier: provider, requiredScopes: ["notes"], resourceMetadataUrl }));
}

if (mode === "stdio") {
  await connectServer(new StdioServerTransport());
} else if (mode === "http+sse") {
  const app = createMcpExpressApp();
  const sessions = new Map();
  app.get("/mcp", async (_request, response) => {
    const transport = new SSEServerTransport("/messages", response);
    sessions.set(transport.sessionId, transport);
    await connectServer(transport);
  });
  app.post("/messages", (request, response) =>
    sessions.get(request.query.sessionId).handlePostMessage(request, response, request.body),
  );
  await listen(createServer(app));
} else {
  const app = createMcpExpressApp();
  const port = await listen(createServer(app));
  if (mode === "oauth") requireOauth(app, `http://127.0.0.1:${port}`);
  const sessions = new Map();
  app.all("/mcp", async (request, response) => {
    let transport = sessions.get(request.headers["mcp-session-id"]);
    if (!transport) {
      transport = new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        enableJsonResponse: mode === "json",
        onsessioninitialized: (id) => sessions.set(id, transport),
      });
      await connectServer(transport);
    }
    await transport.handleRequest(request, response, request.body);
  });
}
