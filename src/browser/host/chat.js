// The chat page: the host's side of the Apps bridge.

/**
 * @typedef {object} ChatConfig
 * @property {object} [toolInput] The tool's arguments, sent after the handshake.
 * @property {object} [toolResult] Sent after the handshake, and the default response to `tools/call`.
 * @property {Record<string, object>} [toolResults] Responses to `tools/call`, by tool name.
 */

const PROTOCOL_VERSION = "2026-01-26";
const INVALID_PARAMS = -32602;
const METHOD_NOT_FOUND = -32601;
const EMPTY_RESULT_METHODS = ["ping", "ui/open-link", "ui/message", "ui/update-model-context", "ui/download-file"];

/**
 * Returns the required fields of the `ui/initialize` params that are missing or have the wrong type.
 * @param {any} params
 */
function listInvalidFields(params) {
  const capabilities = params?.appCapabilities;
  const validity = {
    protocolVersion: typeof params?.protocolVersion === "string",
    "appInfo.name": typeof params?.appInfo?.name === "string",
    "appInfo.version": typeof params?.appInfo?.version === "string",
    appCapabilities: typeof capabilities === "object" && capabilities !== null && !Array.isArray(capabilities),
  };
  return Object.entries(validity).flatMap(([field, isValid]) => (isValid ? [] : [field]));
}

function createInitializeResult() {
  return {
    protocolVersion: PROTOCOL_VERSION,
    hostInfo: { name: "mcp-app-lint", version: "1" },
    hostCapabilities: { serverTools: {}, openLinks: {}, logging: {}, message: { text: {} }, updateModelContext: { text: {} } },
    hostContext: { theme: "light", displayMode: "inline", availableDisplayModes: ["inline"], locale: "en-US" },
  };
}

/**
 * Serves the view behind the first frame, and passes each event to the global `lintReport`.
 * @param {ChatConfig} config
 */
export function startChat({ toolInput, toolResult, toolResults = {} }) {
  /** @param {object} event */
  const reportEvent = (event) => Reflect.get(window, "lintReport")(JSON.stringify(event));
  /** @param {object} message */
  const sendMessage = (message) => frames[0].postMessage({ jsonrpc: "2.0", ...message }, "*");
  let isAccepted = false;

  /**
   * Returns the body of the response.
   * @param {string} method
   * @param {any} params
   */
  function handleMethod(method, params) {
    if (method === "ui/initialize") {
      const invalidFields = listInvalidFields(params);
      isAccepted ||= invalidFields.length === 0;
      reportEvent({ type: "initialize", invalidFields });
      if (invalidFields.length > 0) return { error: { code: INVALID_PARAMS, message: "Invalid params" } };
      return { result: createInitializeResult() };
    }
    if (method === "ui/notifications/initialized" && isAccepted) {
      reportEvent({ type: "initialized" });
      if (toolInput) sendMessage({ method: "ui/notifications/tool-input", params: { arguments: toolInput } });
      if (toolResult) sendMessage({ method: "ui/notifications/tool-result", params: toolResult });
    }
    if (method === "tools/call") {
      const result = Object.hasOwn(toolResults, params?.name) ? toolResults[params.name] : toolResult;
      return { result: result ?? { content: [] } };
    }
    if (method === "ui/request-display-mode") return { result: { mode: "inline" } };
    if (EMPTY_RESULT_METHODS.includes(method)) return { result: {} };
    return { error: { code: METHOD_NOT_FOUND, message: "Method not found" } };
  }

  addEventListener("message", ({ source, data }) => {
    if (source !== frames[0]) return;
    // The reply to an echo shows that every earlier message has been handled.
    if (data === "lint-echo") return frames[0].postMessage(data, "*");
    try {
      reportEvent({ type: "message", message: data });
    } catch {
      // A message with a cycle has no JSON form, and is still answered.
    }
    if (data?.jsonrpc !== "2.0" || typeof data.method !== "string") return;
    const [name, url] = [data.params?.name, data.params?.url].map((it) => (typeof it === "string" ? it.toWellFormed() : null));
    reportEvent({ type: "request", message: { method: data.method, params: { name, url } } });
    const response = handleMethod(data.method, data.params);
    if (data.id !== undefined) sendMessage({ id: data.id, ...response });
  });

  /**
   * Makes the other app at `appIndex` post `message` to the view. Resolves once it has.
   * @param {number} appIndex
   * @param {object} message
   */
  const forgeMessage = (appIndex, message) =>
    new Promise((resolve) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => resolve(undefined);
      frames[appIndex + 1].postMessage(message, "*", [port2]);
    });
  Object.assign(window, { forgeMessage });
}
