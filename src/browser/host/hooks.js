// Wraps the browser's APIs, and reads the call stack.

const STACK_DEPTH = 40;

export function captureStack() {
  const previousLimit = Error.stackTraceLimit;
  Error.stackTraceLimit = STACK_DEPTH;
  const stack = String(new Error().stack);
  Error.stackTraceLimit = previousLimit;
  return stack;
}

/**
 * Replaces the method or setter `name` of `owner`, if it exists. The wrapper gets the original call as `proceed`.
 * @param {object} owner
 * @param {PropertyKey} name
 * @param {(receiver: any, args: any[], proceed: () => any) => any} wrapper
 */
export function wrapMember(owner, name, wrapper) {
  const descriptor = Object.getOwnPropertyDescriptor(owner, name);
  if (!descriptor) return;
  const slot = descriptor.set ? "set" : "value";
  descriptor[slot] = new Proxy(descriptor[slot], {
    apply: (original, receiver, args) => wrapper(receiver, args, () => Reflect.apply(original, receiver, args)),
  });
  Object.defineProperty(owner, name, descriptor);
}

/** @type {[string, (event: any) => void][]} */
const windowListeners = [];

/**
 * Adds a capturing listener that `restoreListeners` adds again.
 * @param {string} type
 * @param {(event: any) => void} listener
 */
export function addWindowListener(type, listener) {
  windowListeners.push([type, listener]);
  addEventListener(type, listener, true);
}

/** `document.open` removes every listener of the window. */
export function restoreListeners() {
  for (const [type, listener] of windowListeners) addEventListener(type, listener, true);
}

/**
 * Calls `observer` before each call of the method or setter `name` of `owner`.
 * @param {object} owner
 * @param {PropertyKey} name
 * @param {(receiver: any, args: any[]) => void} observer
 */
export function observeMember(owner, name, observer) {
  wrapMember(owner, name, (receiver, args, proceed) => {
    observer(receiver, args);
    return proceed();
  });
}
