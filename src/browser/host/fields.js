// Infers the shape of the tool's data from the fields that the view reads.
//
// A missing field evaluates to a placeholder string, which survives copying and rendering. Reading a property
// that strings lack reaches a proxy behind `String.prototype`, and shows that the field is an object or an array.
import { wrapMember } from "./hooks.js";

/** @typedef {(string | 0)[]} FieldPath An index of 0 stands for the items of an array. */

const MAX_FIELD_COUNT = 500;
const MAX_PATH_LENGTH = 10;
const PRIVATE_USE_START = 0xe000;
const FIELD_NAME = /^(?!(then|toJSON|nodeType|jquery|window|length)$)[a-z]\w*$/i;
/** If such a field is present, a view usually renders nothing else. */
const FAILURE_FIELD_NAME = /^(is_?)?(err(or)?s?|error_?message|loading|pending|cancell?ed)$/i;
/** Carries an object's path into copies that are made by assignment, as schema validators make them. */
const PATH_KEY = "lintFieldPath";

/** @type {Map<string, { path: FieldPath, kind: string, placeholder: string }>} */
const fields = new Map();
/** @type {Map<unknown, FieldPath>} */
const pathByPlaceholder = new Map();
let isTextParsed = false;

/**
 * Records a read of the field at `path`, and returns its placeholder.
 * @param {FieldPath} path
 */
function recordField(path) {
  const key = JSON.stringify(path);
  if (!fields.has(key) && fields.size < MAX_FIELD_COUNT && path.length <= MAX_PATH_LENGTH) {
    const codePoint = PRIVATE_USE_START + 2 * fields.size;
    const placeholder = String.fromCodePoint(codePoint, codePoint + 1);
    fields.set(key, { path, placeholder, kind: FAILURE_FIELD_NAME.test(String(path.at(-1))) ? "failure" : "string" });
    // Indexing a placeholder gives its first character.
    pathByPlaceholder.set(placeholder, path).set(placeholder[0], [...path, 0]);
  }
  const field = fields.get(key);
  return field?.kind === "failure" ? undefined : field?.placeholder;
}

/**
 * @param {FieldPath} path
 * @param {string} key A property that the value at `path` lacks.
 */
function readPlaceholderProperty(path, key) {
  if (key === "toFixed" || key === "toPrecision") {
    recordField(path);
    Object.assign(fields.get(JSON.stringify(path)) ?? {}, { kind: "number" });
    return () => "1";
  }
  const arrayMethod = Reflect.get(Array.prototype, key);
  if (typeof arrayMethod === "function" && !["keys", "values", "entries"].includes(key)) {
    return arrayMethod.bind([recordField([...path, 0])]);
  }
  return recordField([...path, key]);
}

/**
 * Creates a prototype that calls `readMissing` for each field name that is not found.
 * @param {(key: string, receiver: unknown) => unknown} readMissing
 */
function createRecordingPrototype(readMissing) {
  return new Proxy(
    {},
    {
      get: (target, key, receiver) =>
        typeof key === "string" && !(key in target) && FIELD_NAME.test(key)
          ? readMissing(key, receiver)
          : Reflect.get(target, key, receiver),
    },
  );
}

/**
 * @param {object} object
 * @param {FieldPath} path
 */
function attachRecorder(object, path) {
  Object.defineProperty(object, PATH_KEY, { value: JSON.stringify(path), enumerable: true, writable: true, configurable: true });
  Object.setPrototypeOf(object, createRecordingPrototype((key) => recordField([...path, key])));
}

/**
 * Records the missing fields that are read from `value` and the objects in it.
 * @param {any} value
 * @param {FieldPath} path
 */
function watchValue(value, path) {
  if (typeof value !== "object" || value === null) return;
  for (const [key, item] of Object.entries(value)) watchValue(item, [...path, Array.isArray(value) ? 0 : key]);
  if (!Array.isArray(value)) attachRecorder(value, path);
}

/**
 * Returns functions that watch the tool's input and result.
 * @param {string | null} resultText The text block of a generated result. A given result is not watched.
 */
export function trackFields(resultText) {
  Object.defineProperty(Object.prototype, PATH_KEY, {
    set(path) {
      attachRecorder(this, JSON.parse(path));
    },
  });
  const stringPrototype = createRecordingPrototype((key, receiver) => {
    const path = pathByPlaceholder.get(receiver);
    return path && readPlaceholderProperty(path, key);
  });
  Object.setPrototypeOf(String.prototype, stringPrototype);
  wrapMember(String.prototype, Symbol.iterator, (receiver, _, proceed) => {
    const path = pathByPlaceholder.get(receiver);
    return path ? [recordField([...path, 0])].values() : proceed();
  });
  wrapMember(Array, "isArray", (_, [value], proceed) => {
    const path = pathByPlaceholder.get(value);
    return path ? Boolean(recordField([...path, 0])) : proceed();
  });
  wrapMember(JSON, "parse", (_, [text], proceed) => {
    const value = proceed();
    if (resultText !== null && text === resultText) {
      isTextParsed = true;
      watchValue(value, ["result", "structuredContent"]);
    }
    return value;
  });
  return {
    /** @param {unknown} input */
    watchInput: (input) => watchValue(input, ["input"]),
    /** @param {any} result */
    watchResult(result) {
      if (resultText === null) return;
      for (const key of ["structuredContent", "_meta"]) watchValue(result?.[key], ["result", key]);
    },
  };
}

/**
 * Returns the fields that were read. One whose placeholder is in `renderedText` is a string, whatever was read from it.
 * @param {string} renderedText
 */
export function listFields(renderedText) {
  const all = [...fields.values()];
  const rendered = all.filter(({ placeholder }) => renderedText.includes(placeholder));
  /** @type {(outer: { path: FieldPath }, inner: { path: FieldPath }) => boolean} */
  const containsField = (outer, inner) =>
    outer.path.length < inner.path.length && outer.path.every((key, index) => key === inner.path[index]);
  const candidates = all.filter((field) => !rendered.some((outer) => containsField(outer, field)));
  const leaves = candidates.filter((field) => !candidates.some((inner) => containsField(field, inner)));
  return { fields: leaves.map(({ path, kind }) => ({ path, kind })), isTextParsed };
}
