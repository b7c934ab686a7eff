// ChatGPT's `window.openai`. Its actions are reported under the names of the equivalent Apps methods.

/**
 * @param {{ toolInput: any, toolResult: any, toolResults: Record<string, any> }} sample
 * @param {(message: object) => void} reportMessage
 */
export function createOpenAi({ toolInput, toolResult, toolResults }, reportMessage) {
  /** @param {object} globals */
  const announceGlobals = (globals) => dispatchEvent(new CustomEvent("openai:set_globals", { detail: { globals } }));
  const globals = {
    toolInput,
    toolOutput: toolResult.structuredContent ?? null,
    toolResponseMetadata: toolResult._meta ?? null,
    widgetState: /** @type {unknown} */ (null),
    theme: "light",
    locale: "en-US",
    displayMode: "inline",
    maxHeight: innerHeight,
    safeArea: { insets: { top: 0, right: 0, bottom: 0, left: 0 } },
    userAgent: { device: { type: "desktop" }, capabilities: { hover: true, touch: false } },
  };
  const openai = {
    ...globals,
    /** @param {string} name */
    async callTool(name) {
      reportMessage({ method: "tools/call", params: { name } });
      return Object.hasOwn(toolResults, name) ? toolResults[name] : toolResult;
    },
    sendFollowUpMessage: async () => reportMessage({ method: "ui/message" }),
    /** @param {{ href: string }} link */
    openExternal: ({ href }) => reportMessage({ method: "ui/open-link", params: { url: href } }),
    /** @param {unknown} widgetState */
    async setWidgetState(widgetState) {
      openai.widgetState = widgetState;
    },
    requestDisplayMode: async () => ({ mode: "inline" }),
    requestModal: async () => {},
    requestClose() {},
    notifyIntrinsicHeight() {},
    setOpenInAppUrl() {},
  };
  addEventListener("load", () => announceGlobals(globals));
  return openai;
}
