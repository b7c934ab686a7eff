// Runs in every frame before its own scripts, and reports what the view does.
import { readContent, trackContent } from "./content.js";
import { activateControls, getActiveControl, trackControls } from "./controls.js";
import { listFields, trackFields } from "./fields.js";
import { addWindowListener, captureStack, observeMember, restoreListeners, wrapMember } from "./hooks.js";
import { observeMutations, trackActivity, waitUntilIdle } from "./idle.js";
import { createOpenAi } from "./openai.js";
import { findSinkCalls, trackSinks } from "./sinks.js";

/**
 * @typedef {object} ProbeConfig
 * @property {string} viewOrigin
 * @property {Parameters<typeof createOpenAi>[0] | null} openAiSample If set, the view gets `window.openai`.
 * @property {{ resultText: string | null } | null} inference If set, the fields that the view reads are recorded.
 */

/** @typedef {(event: object) => void} Reporter */

/** @param {Reporter} reportEvent */
function trackMessages(reportEvent) {
  // A wrapper from the view's realm leaves the view as the message's `source`. One from a previous document is dropped.
  const proxy = /** @type {any} */ (parent);
  proxy.postMessage = proxy.lintPostMessage ??= proxy.postMessage;
  observeMember(proxy, "postMessage", (_, [message]) => {
    if (message !== "lint-echo") reportEvent({ type: "message", message, stack: captureStack() });
  });
  const descriptor = Object.getOwnPropertyDescriptor(MessageEvent.prototype, "data");
  Object.defineProperty(MessageEvent.prototype, "data", {
    ...descriptor,
    get() {
      const isForged = this.source && this.source !== parent && this.source.parent === top;
      if (isForged) reportEvent({ type: "forgedRead", stack: captureStack() });
      return descriptor?.get?.call(this);
    },
  });
}

/**
 * @param {ProbeConfig} config
 * @param {Reporter} reportEvent
 */
function provideToolData({ openAiSample, inference }, reportEvent) {
  if (inference) {
    const { watchInput, watchResult } = trackFields(inference.resultText);
    watchInput(openAiSample?.toolInput);
    watchResult(openAiSample?.toolResult);
    addEventListener("message", ({ data }) => {
      if (data?.method === "ui/notifications/tool-input") watchInput(data.params.arguments);
      else watchResult(data?.method === "ui/notifications/tool-result" ? data.params : data?.result?.content && data.result);
    });
  }
  /** @param {object} message */
  const reportMessage = (message) => reportEvent({ type: "message", message, stack: captureStack() });
  let openai = openAiSample ? createOpenAi(openAiSample, reportMessage) : undefined;
  let isRead = false;
  Object.defineProperty(window, "openai", {
    configurable: true,
    get() {
      if (!isRead) reportEvent({ type: "openAiRead" });
      isRead = true;
      return openai;
    },
    set(value) {
      openai = value;
    },
  });
}

/**
 * @param {ProbeConfig} config
 * @param {Reporter} reportEvent
 */
function instrumentView(config, reportEvent) {
  trackContent(observeMutations);
  trackActivity();
  trackControls();
  trackSinks();
  trackMessages(reportEvent);
  provideToolData(config, reportEvent);
  for (const member of ["open", "write", "writeln"]) {
    wrapMember(Document.prototype, member, (receiver, _, proceed) => {
      const previousRoot = document.documentElement;
      const result = proceed();
      if (receiver === document && document.documentElement !== previousRoot) {
        restoreListeners();
        reportEvent({ type: "documentRewritten" });
      }
      return result;
    });
  }
  const lintProbe = {
    waitUntilIdle,
    activateControls,
    readContent,
    listFields: () => listFields(Object.values(readContent()).join()),
    /**
     * @param {number} markerId
     * @param {object | null} element The element whose handler or document runs the marker.
     * @param {string} stack
     */
    reportMarker(markerId, element, stack) {
      reportEvent({ type: "marker", markerId, stack, ...findSinkCalls(markerId, element ?? getActiveControl()) });
    },
  };
  Object.defineProperty(window, "lintProbe", { value: Object.freeze(lintProbe) });
  reportEvent({ type: "viewCreated" });
}

/** @param {ProbeConfig} config */
export function startProbe(config) {
  if (!top || window === top) return;
  const binding = Reflect.get(window, "lintReport");
  Reflect.deleteProperty(window, "lintReport");
  // Script in a frame of another origin cannot act as the view, so a marker there shows no injection.
  if (origin !== config.viewOrigin || parent === top) return;
  const { stringify } = JSON;
  /** @type {Reporter} */
  const reportEvent = (event) => {
    try {
      binding(stringify(event));
    } catch {
      // A message with a cycle has no JSON form, and must not make the view's call throw.
    }
  };
  const view = top.frames[0].frames[0];
  if (window === view) instrumentView(config, reportEvent);
  /** @param {number} markerId */
  const lintmark = (markerId) => {
    const element = frameElement && window !== view ? frameElement : Reflect.get(window, "event")?.currentTarget;
    Reflect.get(view, "lintProbe").reportMarker(markerId, element, captureStack());
  };
  Object.defineProperty(window, "lintmark", { value: lintmark });
  // An image loads after its script has returned, so its violation has no location.
  /** @type {Map<string | undefined, string>} */
  const imageStacks = new Map();
  observeMember(HTMLImageElement.prototype, "src", (_, [url]) => {
    if (typeof url === "string" && !url.startsWith("data:")) imageStacks.set(URL.parse(url)?.href, captureStack());
  });
  /** @param {SecurityPolicyViolationEvent} event */
  const reportLoad = ({ effectiveDirective, blockedURI, disposition, sourceFile, lineNumber, columnNumber }) => {
    const stack = imageStacks.get(blockedURI) ?? `${sourceFile}:${lineNumber}:${columnNumber}`;
    reportEvent({ type: "load", directive: effectiveDirective, url: blockedURI, isBlocked: disposition === "enforce", stack });
  };
  addWindowListener("securitypolicyviolation", reportLoad);
}
