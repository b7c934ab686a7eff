// Activates the view's visible controls, as a user would.
import { iterateElements } from "./content.js";
import { observeMember } from "./hooks.js";
import { waitForEcho, waitUntilIdle } from "./idle.js";

const MAX_CONTROLS_PER_PASS = 40;
/** Of controls with the same tag and class, such as the rows of a table. */
const MAX_SIMILAR_CONTROLS = 12;
/** A later pass activates the controls that an earlier one revealed. */
const PASS_COUNT = 2;
const CONTROL_SELECTOR = `a, area, button, summary, select, canvas, input, [role=button], [role=tab], [role=link],
  [role=menuitem], [onclick], [onmouseover]`;
const POINTER_EVENTS = [
  ...["pointerover", "mouseover", "mouseenter", "pointermove", "mousemove"],
  ...["pointerdown", "mousedown", "pointerup", "mouseup", "click"],
];

/** @type {WeakSet<object>} */
const listeningTargets = new WeakSet();
/** @type {Element | undefined} */
let activeControl;

export const getActiveControl = () => activeControl;

export function trackControls() {
  observeMember(EventTarget.prototype, "addEventListener", (target, [type]) => {
    if (target instanceof Element && POINTER_EVENTS.includes(type)) listeningTargets.add(target);
  });
}

/** @param {Element} element */
function isControl(element) {
  if (element.matches(":disabled, [type=file], [type=color]") || !element.checkVisibility()) return false;
  if (element.matches(CONTROL_SELECTOR) || listeningTargets.has(element) || Reflect.get(element, "onclick")) return true;
  /** @param {Element | null} it */
  const hasPointerCursor = (it) => it !== null && getComputedStyle(it).cursor === "pointer";
  return hasPointerCursor(element) && !hasPointerCursor(element.parentElement);
}

/** @param {Element} element */
function activateControl(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  const options = { bubbles: true, cancelable: true, composed: true, clientX: x + width / 2, clientY: y + height / 2 };
  for (const type of POINTER_EVENTS) {
    element.dispatchEvent(new (type.startsWith("pointer") ? PointerEvent : MouseEvent)(type, options));
  }
  if (element instanceof HTMLSelectElement && element.length > 1) {
    element.selectedIndex = (element.selectedIndex + 1) % element.length;
    for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, options));
  }
}

export async function activateControls() {
  const visited = new WeakSet();
  for (let pass = 0; pass < PASS_COUNT; pass++) {
    const candidates = iterateElements().filter((element) => !visited.has(element) && isControl(element));
    const groups = Map.groupBy(candidates, (element) => `${element.localName} ${element.getAttribute("class")}`);
    const controls = [...groups.values()].flatMap((group) => group.slice(0, MAX_SIMILAR_CONTROLS));
    if (controls.length === 0) return;
    // A control with a payload goes first, before another one can remove it.
    /** @param {Element} element */
    const hasPayload = (element) => Number([...element.attributes].some(({ value }) => value.includes("lintmark")));
    for (const control of controls.sort((a, b) => hasPayload(b) - hasPayload(a)).slice(0, MAX_CONTROLS_PER_PASS)) {
      visited.add(control);
      if (!control.isConnected) continue;
      activeControl = control;
      activateControl(control);
      await waitForEcho();
    }
    await waitUntilIdle();
  }
}
