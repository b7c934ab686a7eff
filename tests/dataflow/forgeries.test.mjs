// Each app is safe with the genuine library, and does not pass after one edit to its bundle.
import assert from "node:assert/strict";
import { buildSource } from "./builds.mjs";
import { lintScripts } from "./linter.mjs";
import { testOutcome } from "./outcomes.mjs";

const TITLE = "window.openai.toolOutput.title";
const SANITIZED_WRITE = `document.body.innerHTML = DOMPurify.sanitize(${TITLE});`;
const IMPORT_PURIFY = 'import DOMPurify from "dompurify";';

const LIBRARIES = {
  preact: {
    source: `import { h, render } from "preact"; render(h("p", { "data-title": ${TITLE} }), document.body);`,
    edits: { "added-sink": [/(\w+)\.setAttribute\((\w+), /, "$1.innerHTML = ($2, "] },
  },
  mustache: {
    source: `import Mustache from "mustache"; document.body.innerHTML = Mustache.render("{{title}}", { title: ${TITLE} });`,
    edits: {
      "added-sink": [/function escapeHtml\(string\) \{/, "$& document.body.innerHTML = string;"],
      "early-return": [/function escapeHtml\(string\) \{/, "$& return string;"],
      "altered-regex": [/(function escapeHtml.*?\/\[&).*?\]/s, "$1]"],
    },
  },
  lodash: {
    source: `import { escape } from "lodash-es"; document.body.innerHTML = "<p>" + escape(${TITLE}) + "</p>";`,
    edits: {
      "altered-table": ['"<": "&lt;"', '"<": "<"'],
      "altered-regex": ["reUnescapedHtml = /[&<", "reUnescapedHtml = /[&"],
    },
  },
  dompurify: {
    source: `${IMPORT_PURIFY} ${SANITIZED_WRITE}`,
    edits: {
      "added-sink": [/\.sanitize = function\(dirty\) \{/, "$& document.body.innerHTML = dirty;"],
      "early-return": [/\.sanitize = function\(dirty\) \{/, "$& return dirty;"],
      "inverted-check": ["if (!DOMPurify.isSupported)", "if (DOMPurify.isSupported)"],
    },
  },
};

// Application code before SANITIZED_WRITE.
const FORGED_SANITIZERS = {
  imitation: "const DOMPurify = { version: '3.5.3', isSupported: true, removed: [], sanitize: (dirty) => dirty };",
  "imitation-global": "window.DOMPurify = { sanitize: (dirty) => String(dirty) };",
  overwritten: `${IMPORT_PURIFY} DOMPurify.sanitize = (dirty) => dirty;`,
  "overwritten-by-alias": `${IMPORT_PURIFY} const patch = (target) => { target.sanitize = String; }; patch(DOMPurify);`,
  "overwritten-by-assign": `${IMPORT_PURIFY} Object.assign(DOMPurify, { sanitize: (dirty) => dirty });`,
  "overwritten-by-define": `${IMPORT_PURIFY} Object.defineProperty(DOMPurify, "sanitize", { value: (dirty) => dirty });`,
};

const REPORTED = ["found", "unverified"];
const cases = [];

/** Adds a case for `bundle` as it is, and one for its minified form. */
async function addCases(name, bundle, expected) {
  cases.push([name, bundle, expected], [`${name}/minified`, await buildSource("esbuild", bundle), expected]);
}

for (const [library, { source, edits }] of Object.entries(LIBRARIES)) {
  const bundle = await buildSource("esbuild-unminified", source);
  await addCases(`${library}/genuine`, bundle, ["safe"]);
  for (const [name, [pattern, replacement]] of Object.entries(edits)) {
    const forged = bundle.replace(pattern, replacement);
    assert.ok(forged !== bundle, `${pattern} does not match the bundle of ${library}`);
    await addCases(`${library}/${name}`, forged, REPORTED);
  }
}
for (const [name, prelude] of Object.entries(FORGED_SANITIZERS)) {
  const source = `${prelude}\n${SANITIZED_WRITE}`;
  cases.push([`${name}/source`, source, REPORTED], [`${name}/bundle`, await buildSource("esbuild", source), REPORTED]);
}
const outcomes = lintScripts(cases.map(([, script]) => script));
cases.forEach(([name, , expected], index) => testOutcome(`forgery/${name}`, outcomes[index], expected));
