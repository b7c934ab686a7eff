// The apps in testdata/dataflow. A line that starts with `-` is only in the faulty variant, and one
// that starts with `+` only in the safe variant.
import { readFileSync } from "node:fs";
import { join } from "node:path";

// Rollup and webpack get the small libraries, because terser takes seconds for a large one.
export const BUNDLER_BY_APP = {
  "block-registry": "esbuild",
  "class-hierarchy": "vite",
  "custom-element-bus": "esbuild",
  "d3-component": "rollup",
  "handlebars-helper": "esbuild",
  "jquery-plugin": "vite",
  "link-check": "vite",
  "lit-controller": "webpack",
  "markdown-it-fence": "esbuild-iife",
  "marked-stream": "esbuild",
  "mobx-autorun": "vite",
  "mustache-partial": "webpack",
  "nanostores-computed": "rollup",
  "preact-htm": "rollup",
  "preact-render-prop": "webpack",
  "proxy-store": "esbuild",
  "ramda-pipeline": "esbuild",
  "react-external-store": "vite",
  "react-imperative-handle": "esbuild",
  "react-use-context": "vite",
  "redux-middleware": "webpack",
  "rpc-deferred": "esbuild",
  "rxjs-messages": "vite",
  signals: "rollup",
  "tagged-escaper": "esbuild",
  "tippy-valibot": "rollup",
  "vue-directive": "esbuild-iife",
  "vue-provide": "vite",
  "vue-registered": "vite",
  "zustand-immer": "vite",
};

/** Returns the source of the `variant`, "faulty" or "safe", of the app `name`. */
export function readApp(name, variant) {
  const text = readFileSync(join(import.meta.dirname, `../../testdata/dataflow/${name}.diff`), "utf8");
  return text.replaceAll(variant === "faulty" ? /^\+.*\r?\n|^-/gm : /^-.*\r?\n|^\+/gm, "");
}
