// Waits until the view is idle. It counts event loop rounds, not time, so a slow machine gives the same result.
import { iterateElements } from "./content.js";
import { addWindowListener, observeMember, wrapMember } from "./hooks.js";

/** Timers that are due within this time run early. */
const TIMER_HORIZON_MS = 3000;
const MAX_TIMER_BATCHES = 8;
/** Bounds the wait for a view that never stops changing. */
const MAX_ACTIVE_ROUNDS = 8;
const MAX_LOADING_ROUNDS = 300;
/** A hidden frame gets no animation frames. */
const ANIMATION_FRAME_TIMEOUT_MS = 250;

const startTimer = setTimeout.bind(window);
const cancelTimer = clearTimeout.bind(window);
const requestFrame = requestAnimationFrame.bind(window);

/** @type {Map<number, { dueTime: number, run: () => void }>} */
const pendingTimers = new Map();
/** @type {(() => void)[]} */
const echoCallbacks = [];
let virtualTime = 0;
let activityCount = 0;
let isFrameRequested = false;
const mutationObserver = new MutationObserver(() => activityCount++);

/** @param {Node} root */
export function observeMutations(root) {
  mutationObserver.observe(root, { subtree: true, childList: true, characterData: true });
}

export function trackActivity() {
  observeMutations(document);
  /** @param {MessageEvent} event */
  const handleMessage = (event) => {
    if (event.data !== "lint-echo") return void activityCount++;
    event.stopImmediatePropagation();
    echoCallbacks.shift()?.();
  };
  addWindowListener("message", handleMessage);
  observeMember(window, "requestAnimationFrame", () => (isFrameRequested = true));
  observeMember(window, "clearTimeout", (_, [id]) => pendingTimers.delete(id));
  observeMember(window, "clearInterval", (_, [id]) => pendingTimers.delete(id));
  wrapMember(window, "setTimeout", (_, [callback, delay, ...args], proceed) => {
    if (typeof callback !== "function") return proceed();
    const run = () => {
      cancelTimer(id);
      if (pendingTimers.delete(id)) callback.apply(window, args);
    };
    const id = Number(startTimer(run, delay));
    pendingTimers.set(id, { dueTime: virtualTime + (Number(delay) || 0), run });
    return id;
  });
}

/** Resolves after the host has handled the view's messages, and the view its responses. */
export function waitForEcho() {
  return new Promise((resolve) => {
    echoCallbacks.push(() => resolve(undefined));
    parent.postMessage("lint-echo", "*");
  });
}

function waitForAnimationFrame() {
  return new Promise((resolve) => {
    requestFrame(resolve);
    startTimer(resolve, ANIMATION_FRAME_TIMEOUT_MS);
  });
}

/** @param {any} element */
function isLoading(element) {
  if (element.localName === "img") return !element.complete && element.loading !== "lazy";
  const frameDocument = element.localName === "iframe" && element.srcdoc && element.contentDocument;
  return Boolean(frameDocument) && (frameDocument.URL === "about:blank" || frameDocument.readyState !== "complete");
}

async function waitForQuietRound() {
  for (let activeRounds = 0, loadingRounds = 0; activeRounds < MAX_ACTIVE_ROUNDS; ) {
    const previousCount = activityCount;
    await waitForEcho();
    // Observers of size and intersection run only in a frame.
    if (isFrameRequested || activeRounds === 0) {
      isFrameRequested = false;
      await waitForAnimationFrame();
    }
    await waitForEcho();
    if (iterateElements().some(isLoading) && loadingRounds++ < MAX_LOADING_ROUNDS) await waitForAnimationFrame();
    else if (activityCount === previousCount) return;
    else activeRounds++;
  }
}

export async function waitUntilIdle() {
  const horizon = virtualTime + TIMER_HORIZON_MS;
  await waitForQuietRound();
  for (let batch = 0; batch < MAX_TIMER_BATCHES; batch++) {
    const timers = [...pendingTimers.values()].filter(({ dueTime }) => dueTime <= horizon);
    if (timers.length === 0) return;
    const previousCount = activityCount;
    for (const { dueTime, run } of timers.sort((a, b) => a.dueTime - b.dueTime).slice(0, 100)) {
      virtualTime = Math.max(virtualTime, dueTime);
      try {
        run();
      } catch (error) {
        reportError(error);
      }
      await waitForEcho();
    }
    if (activityCount !== previousCount) await waitForQuietRound();
  }
}
