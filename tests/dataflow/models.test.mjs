// A library without a model is never trusted, and a model in the config decides its sinks.
import assert from "node:assert/strict";
import { BUNDLER_BY_APP, readApp } from "./apps.mjs";
import { buildSource } from "./builds.mjs";
import { lintScripts } from "./linter.mjs";
import { testOutcome } from "./outcomes.mjs";

const TITLE = "window.openai.toolOutput.title";

/** Renames every imported package except the SDK, which is the source of the tool data. */
function hidePackages(source) {
  return source.replaceAll(/ from "(?!@modelcontextprotocol)([^"]+)"/g, (_, name) => {
    return ` from "unknown-${Buffer.from(name).toString("hex")}"`;
  });
}

// These packages have neither a model nor a signature, so their bundled code is analyzed.
const UNMODELED_BUNDLES = {
  deepmerge: `import merge from "deepmerge";
    document.body.innerHTML = merge({ title: "" }, window.openai.toolOutput).title;`,
  "magic-string": `import MagicString from "magic-string";
    document.body.innerHTML = new MagicString("<p>").append(${TITLE}).toString();`,
  postcss: `import parse from "postcss/lib/parse";
    document.body.innerHTML = parse("/*" + ${TITLE} + "*/").first.text;`,
  events: `import EventEmitter from "events";
    const emitter = new EventEmitter();
    emitter.once("title", (title) => { document.body.innerHTML = title; });
    emitter.emit("title", ${TITLE});`,
};

const MODEL = `
[[library]]
package = "@acme/widgets"

[[library.sink]]
paths = ["Member[toast].Argument[0].Member[body]"]
kind = "html"

[[library.sanitizer]]
inputs = ["Member[clean].Argument[0]"]
outputs = ["Member[clean].ReturnValue"]
escapes = ["tags"]

[[library.summary]]
inputs = ["Member[format].Argument[0]"]
outputs = ["Member[format].ReturnValue"]
text = true
`;

// Each statement is unverified without MODEL, and has this outcome with it.
const MODEL_CASES = [
  ["sink", `toast({ target: document.body, body: ${TITLE} });`, "found"],
  ["other-option", `toast({ target: document.body, label: ${TITLE} });`, "safe"],
  ["markup-argument", `toast({ body: "" }, "<b>" + ${TITLE} + "</b>");`, "safe"],
  ["sanitizer", `document.body.innerHTML = clean(${TITLE});`, "safe"],
  ["summary", `document.body.innerHTML = format(${TITLE});`, "found"],
  ["sanitized-summary", `document.body.innerHTML = clean(format(${TITLE}));`, "safe"],
  ["unlisted-export", `document.body.innerHTML = wrap(${TITLE});`, "unverified"],
];

const cases = Object.keys(BUNDLER_BY_APP)
  .map((name) => [`${name}/renamed`, hidePackages(readApp(name, "faulty"))])
  .filter(([, source]) => source.includes('"unknown-'));
assert.ok(cases.length > 0);
for (const [name, source] of Object.entries(UNMODELED_BUNDLES)) {
  for (const bundler of ["esbuild", "vite"]) cases.push([`${name}/${bundler}`, await buildSource(bundler, source)]);
}
const outcomes = lintScripts(cases.map(([, script]) => script));
cases.forEach(([name], index) => testOutcome(`no-model/${name}`, outcomes[index], ["found", "unverified"]));

const scripts = MODEL_CASES.map(([, statement]) => `import { clean, format, toast, wrap } from "@acme/widgets";\n${statement}`);
const [outcomesWithoutModel, outcomesWithModel] = [lintScripts(scripts), lintScripts(scripts, MODEL)];
MODEL_CASES.forEach(([name, , expected], index) => {
  testOutcome(`config/${name}/without-model`, outcomesWithoutModel[index], ["unverified"]);
  testOutcome(`config/${name}/with-model`, outcomesWithModel[index], [expected]);
});
