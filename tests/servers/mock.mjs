// A mock server with one valid app. A JSON script overrides its responses. Usage: stdio|http SCRIPT
//
// In the script, `on` maps "method", "method#name", "method without apps", "method anonymous" or
// "VERB /path" to a step, or to a list of steps of which the last one repeats. A step is
// {result}, {error}, {status, headers, body} or a key of `faults`. A step's `preceding` lines or
// events are sent before its response, and `raw` replaces the whole event stream.
// $CREDENTIALS expands to the credentials that the server received, $ID to the request's id and
// $ORIGIN to the server's origin. Every request is logged to requests.jsonl.
import { spawn } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { createInterface } from "node:readline";
import { listen } from "./listen.mjs";

const [transport, scriptFile, ...otherArguments] = process.argv.slice(2);
const script = JSON.parse(readFileSync(scriptFile, "utf8"));
const URI = "ui://notes/view.html";
const EXTENSION = "io.modelcontextprotocol/ui";
const NOTIFICATION = '{"jsonrpc":"2.0","method":"notifications/message"}';
const capabilities = { tools: {}, resources: {}, extensions: { [EXTENSION]: {} } };
const envelope = script.legacy ? {} : { resultType: "complete", ttlMs: 0, cacheScope: "private" };
let initializedCapabilities;

function getDefaultResult({ method, params }, hasApps) {
  const binding = hasApps && { _meta: { ui: { resourceUri: URI } } };
  const tool = { name: "show", inputSchema: { type: "object" }, ...binding };
  const item = { uri: URI, mimeType: "text/html;profile=mcp-app", _meta: { ui: script.ui ?? {} } };
  return {
    "server/discover": !script.legacy && { supportedVersions: ["2026-07-28"], capabilities },
    initialize: (script.legacy || script.needsInitialize) && { protocolVersion: "2025-11-25", capabilities },
    "tools/list": params?.cursor === "" ? { tools: [tool] } : { tools: [], nextCursor: "" },
    "resources/list": { resources: [] },
    "resources/templates/list": { resourceTemplates: [] },
    "resources/read": params?.uri === URI && { contents: [{ ...item, text: script.html ?? "<p>Notes</p>" }] },
    "tools/call": { content: [{ type: "text", text: "3 notes are open." }] },
  }[method];
}

function takeScriptedStep(...keys) {
  const steps = keys.map((key) => script.on?.[key]).find((steps) => steps !== undefined);
  if (!Array.isArray(steps)) return steps;
  return steps.length > 1 ? steps.shift() : steps[0];
}

function selectStep(message, isAnonymous) {
  const { method, params } = message;
  if (method === "initialize") initializedCapabilities = params.capabilities;
  const clientCapabilities = params?._meta?.["io.modelcontextprotocol/clientCapabilities"] ?? initializedCapabilities;
  const hasApps = Boolean(clientCapabilities?.extensions?.[EXTENSION]);
  const step = takeScriptedStep(
    !hasApps && `${method} without apps`,
    isAnonymous && `${method} anonymous`,
    `${method}#${params?.uri ?? params?.name}`,
    method,
  );
  if (step) return step;
  if (message.id === undefined || !method) return { status: 202 };
  if (script.needsInitialize && !initializedCapabilities && method !== "server/discover") {
    return { error: { code: -32600, message: "Not initialized" } };
  }
  const result = getDefaultResult(message, hasApps);
  return result ? { result } : { error: { code: -32601, message: "Not found" } };
}

function writeForever(stream, text) {
  const chunk = text.repeat(Math.ceil(65536 / text.length));
  const write = () => stream.write(chunk, (error) => error || setImmediate(write));
  write();
}

const faults = {
  hang: () => undefined,
  exit: () => process.exit(3),
  flood: (stream, frameMessage) => writeForever(stream, frameMessage(NOTIFICATION)),
  "endless message": (stream) => writeForever(stream, "data: x"),
  "endless comments": (stream) => writeForever(stream, ": still here\n"),
  "close stream": (stream) => stream.end(),
};

function serializeResponse({ result, error, body }, id, credentials) {
  const message = result || error ? { jsonrpc: "2.0", id, result: result && { ...envelope, ...result }, error } : body;
  return (JSON.stringify(message) ?? "").replaceAll("$CREDENTIALS", () => credentials).replaceAll("$ID", id);
}

function logEntry(entry) {
  appendFileSync("requests.jsonl", `${JSON.stringify(entry)}\n`);
}

function serveStdio() {
  const credentials = [...otherArguments, process.env.API_KEY].join(" ");
  logEntry({ environment: process.env });
  if (script.stderr) console.error(script.stderr.replaceAll("$CREDENTIALS", () => credentials));
  if (script.ignoresSigterm) {
    process.on("SIGTERM", () => {});
    const code = "process.on('SIGTERM', () => {}); setTimeout(() => {}, 60_000)";
    const children = [false, script.daemon].map((detached) => spawn(process.execPath, ["-e", code], { detached }).pid);
    appendFileSync("pids", `${[process.pid, ...children].join("\n")}\n`);
  }
  const frameMessage = (text) => `${text}\n`;
  const handleLine = (line) => {
    const message = JSON.parse(line);
    logEntry({ message });
    const step = selectStep(message, false);
    if (faults[step]) return faults[step](process.stdout, frameMessage);
    const lines = [...(step.preceding ?? []), serializeResponse(step, message.id ?? null, credentials)];
    const text = lines.filter(Boolean).map(frameMessage).join("");
    process.stdout.write(text.replaceAll("$CREDENTIALS", () => credentials));
  };
  setTimeout(() => createInterface({ input: process.stdin }).on("line", handleLine), script.startDelayMs ?? 0);
}

async function handleHttpRequest(request, response) {
  const body = Buffer.concat(await request.toArray()).toString();
  const { headers, method, url } = request;
  const path = url.split("?")[0];
  const message = body.startsWith("{") ? JSON.parse(body) : {};
  logEntry({ verb: method, url, headers, body, message });
  const isUnauthorized = script.token && !headers.authorization?.startsWith(`Bearer ${script.token}`);
  const selectMcpStep = () => (isUnauthorized ? { status: 401 } : selectStep(message, !headers.authorization));
  const step = takeScriptedStep(`${method} ${path}`) ?? (method === "POST" ? selectMcpStep() : { status: 404 });
  const frameMessage = (text) => `data: ${text}\n\n`;
  const isEventStream = faults[step] || step.preceding || step.raw;
  const credentials = [headers.authorization, headers["x-tenant"], url].join(" ");
  const expandOrigin = (text) => text.replaceAll("$ORIGIN", `http://${headers.host}`);
  const query = new URL(url, "http://127.0.0.1").searchParams;
  const expandQuery = (text) => text.replace(/\$\{(\w+)\}/g, (_, key) => query.get(key));
  const scriptedHeaders = JSON.parse(expandQuery(expandOrigin(JSON.stringify(step.headers ?? {}))));
  const contentType = isEventStream ? "text/event-stream" : "application/json";
  response.writeHead(step.status ?? 200, { "content-type": contentType, ...scriptedHeaders });
  if (faults[step]) return faults[step](response, frameMessage);
  if (step.raw) return response.end(step.raw);
  const text = expandOrigin(serializeResponse(step, message.id ?? null, credentials));
  response.end(isEventStream ? [...step.preceding, text].map(frameMessage).join("") : text);
}

if (transport === "stdio") {
  serveStdio();
} else if (script.tls) {
  const tlsOptions = { key: readFileSync("server.key"), cert: readFileSync("server.pem") };
  await listen(https.createServer(tlsOptions, handleHttpRequest));
} else {
  await listen(http.createServer(handleHttpRequest));
}
