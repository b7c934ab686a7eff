// Production builds of one entry file with each supported bundler.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";

const DEFINITIONS = {
  "process.env.NODE_ENV": '"production"',
  __VUE_OPTIONS_API__: "true",
  __VUE_PROD_DEVTOOLS__: "false",
  __VUE_PROD_HYDRATION_MISMATCH_DETAILS__: "false",
};

/** @typedef {(entry: string, load: NodeJS.Require) => Promise<string>} Bundler */

/** @type {(options: object) => Bundler} */
const createEsbuildBundler = (options) => async (entry, load) => {
  const common = { entryPoints: [entry], bundle: true, write: false, define: DEFINITIONS, logLevel: "error" };
  return (await load("esbuild").build({ ...common, ...options })).outputFiles[0].text;
};

/** @type {Record<string, Bundler>} */
export const BUNDLERS = {
  esbuild: createEsbuildBundler({ format: "esm", minify: true }),
  "esbuild-iife": createEsbuildBundler({ format: "iife", minify: true, target: "es2020" }),
  "esbuild-unminified": createEsbuildBundler({ format: "esm" }),
  async vite(entry, load) {
    const { output } = await load("vite").build({
      root: dirname(entry),
      configFile: false,
      logLevel: "error",
      define: DEFINITIONS,
      build: { write: false, rolldownOptions: { input: entry, output: { codeSplitting: false } } },
    });
    return output[0].code;
  },
  async rollup(entry, load) {
    const plugins = [
      load("@rollup/plugin-replace")({ values: DEFINITIONS, preventAssignment: true }),
      load("@rollup/plugin-node-resolve").nodeResolve({ browser: true, exportConditions: ["production"] }),
      load("@rollup/plugin-commonjs")(),
    ];
    const bundle = await load("rollup").rollup({ input: entry, plugins, logLevel: "silent" });
    const { output } = await bundle.generate({ format: "es", inlineDynamicImports: true });
    return (await load("terser").minify(output[0].code, { module: true })).code;
  },
  async webpack(entry, load) {
    const webpack = load("webpack");
    const output = { path: dirname(entry), filename: `${basename(entry)}.webpack.js`, asyncChunks: false };
    const plugins = [new webpack.DefinePlugin(DEFINITIONS)];
    const stats = await promisify(webpack)({ mode: "production", entry, output, plugins, performance: false });
    if (stats.hasErrors()) throw new Error(stats.toString("errors-only"));
    return readFileSync(join(output.path, output.filename), "utf8");
  },
};

/**
 * Bundles `entry` with a bundler that is installed in a `node_modules` above `toolDirectory`.
 * @param {string} bundler A key of `BUNDLERS`.
 * @param {string} entry
 * @param {string} toolDirectory
 */
export function buildBundle(bundler, entry, toolDirectory) {
  return BUNDLERS[bundler](entry, createRequire(join(toolDirectory, "package.json")));
}
