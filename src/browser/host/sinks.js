// Records which call wrote each marker into the page, so that a marker that executes has a source location.
import { captureStack, wrapMember } from "./hooks.js";

/** @typedef {{ name: string, isMarkup: boolean, stack: string }} SinkCall */

const MARKER_PATTERN = /lintmark(?:\(|%28)(\d+)/g;
const EXECUTABLE_ATTRIBUTE = /^(on.+|(xlink:)?href|src|srcdoc|(form)?action|data)$/i;

/** @type {Map<number, SinkCall>} */
const lastCallByMarker = new Map();
/** @type {WeakMap<object, SinkCall>} */
const callByElement = new WeakMap();

/**
 * Returns the call that created `element`, and the last call that wrote the marker `markerId`.
 * @param {number} markerId
 * @param {object | null | undefined} element
 */
export function findSinkCalls(markerId, element) {
  return { elementSink: element ? callByElement.get(element) : undefined, lastSink: lastCallByMarker.get(markerId) };
}

/** @param {Element} element */
const hasExecutableMarker = (element) =>
  [...element.attributes].some(({ name, value }) => EXECUTABLE_ATTRIBUTE.test(name) && value.includes("lintmark"));

/**
 * @param {object} owner
 * @param {string} member
 * @param {boolean} isMarkup Whether the member parses its argument as HTML.
 */
function trackSink(owner, member, isMarkup) {
  wrapMember(owner, member, (receiver, args, proceed) => {
    const name = member.startsWith("setAttribute") ? String(args.at(-2)) : member;
    if (member.startsWith("setAttribute") && !EXECUTABLE_ATTRIBUTE.test(name)) return proceed();
    const texts = args.filter((argument) => typeof argument === "string" || argument instanceof Reflect.get(window, "TrustedHTML"));
    const markers = [...texts.join().matchAll(MARKER_PATTERN)];
    if (markers.length === 0) return proceed();
    const call = { name, isMarkup: isMarkup || name === "srcdoc", stack: captureStack() };
    for (const [, markerId] of markers) lastCallByMarker.set(Number(markerId), call);
    if (!isMarkup && receiver instanceof Element) callByElement.set(receiver, call);
    const container = receiver?.content ?? receiver?.parentNode ?? receiver;
    const result = proceed();
    for (const element of (isMarkup && (result ?? container)?.querySelectorAll?.("*")) || []) {
      if (!callByElement.has(element) && hasExecutableMarker(element)) callByElement.set(element, call);
    }
    return result;
  });
}

export function trackSinks() {
  /** @type {[object, string[]][]} */
  const markupSinks = [
    [Element.prototype, ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"]],
    [ShadowRoot.prototype, ["innerHTML", "setHTMLUnsafe"]],
    [Document.prototype, ["write", "writeln"]],
    [Document, ["parseHTMLUnsafe"]],
    [Range.prototype, ["createContextualFragment"]],
    [DOMParser.prototype, ["parseFromString"]],
  ];
  /** @type {[object, string[]][]} */
  const otherSinks = [
    [Element.prototype, ["setAttribute", "setAttributeNS"]],
    [HTMLAnchorElement.prototype, ["href"]],
    [HTMLIFrameElement.prototype, ["src", "srcdoc"]],
    [HTMLFormElement.prototype, ["action"]],
    [window, ["setTimeout", "setInterval", "open"]],
  ];
  for (const [owner, members] of markupSinks) members.forEach((member) => trackSink(owner, member, true));
  for (const [owner, members] of otherSinks) members.forEach((member) => trackSink(owner, member, false));
}
