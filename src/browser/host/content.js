// Reads what the view has rendered, including shadow trees, same-origin frames and canvas text.
import { observeMember, wrapMember } from "./hooks.js";

const MAX_CONTENT_LENGTH = 1_000_000;
const UNRENDERED_TAGS = ["script", "style", "template", "noscript"];
const GRAPHIC_TAGS = ["img", "svg", "canvas", "video", "audio", "iframe", "input", "select", "textarea", "button"];

/** @type {WeakMap<Element, ShadowRoot>} */
const shadowRoots = new WeakMap();
/** @type {Set<string>} */
const canvasTexts = new Set();

/** @param {(root: Node) => void} onShadowRoot */
export function trackContent(onShadowRoot) {
  wrapMember(Element.prototype, "attachShadow", (element, _, proceed) => {
    const root = proceed();
    shadowRoots.set(element, root);
    onShadowRoot(root);
    return root;
  });
  observeMember(CanvasRenderingContext2D.prototype, "fillText", (_, [text]) => {
    if (typeof text === "string" && canvasTexts.size < 10_000) canvasTexts.add(text);
  });
}

/**
 * @param {Document | ShadowRoot} root
 * @returns {Generator<Element>}
 */
export function* iterateElements(root = document) {
  for (const element of root.querySelectorAll(root.nodeType === Node.DOCUMENT_NODE ? "body, body *" : "*")) {
    if (UNRENDERED_TAGS.includes(element.localName)) continue;
    yield element;
    const innerRoot = shadowRoots.get(element) ?? /** @type {HTMLIFrameElement} */ (element).contentDocument;
    if (innerRoot) yield* iterateElements(innerRoot);
  }
}

/** Returns the view's text and attribute values, and whether any of its content is visible. */
export function readContent() {
  const texts = [...canvasTexts];
  const attributes = [];
  let isVisible = false;
  for (const element of iterateElements()) {
    const nodes = [...element.childNodes, ...(shadowRoots.get(element)?.childNodes ?? [])];
    const text = nodes.map((node) => (node.nodeType === Node.TEXT_NODE ? node.nodeValue : "")).join("");
    const { value } = /** @type {HTMLInputElement} */ (element);
    texts.push(text, typeof value === "string" ? value : "");
    for (const attribute of element.attributes) attributes.push(attribute.value.slice(0, 2000));
    isVisible ||= (text.trim() !== "" || GRAPHIC_TAGS.includes(element.localName)) && element.checkVisibility();
  }
  /** @param {string[]} parts */
  const joinParts = (parts) => parts.filter(Boolean).join("\n").slice(0, MAX_CONTENT_LENGTH).toWellFormed();
  return { text: joinParts(texts), attributes: joinParts(attributes), isVisible };
}
