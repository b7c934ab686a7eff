// Regenerates rules/signatures/. Builds one reference bundle for each package and release
// line, and passes them to examples/signatures, which extracts the hashes.
//
//   node scripts/signatures/generate.mjs [--bundles-only]
import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, matchesGlob } from "node:path";
import { build, transformSync } from "esbuild";
import { CACHE_DIRECTORY, getNpmName, installPackages, REPOSITORY, SIGNATURES_PATH, VERSIONS } from "./install.mjs";

/**
 * @typedef {object} Package
 * @property {string[]} [entries] Import specifiers. The default is the package's name.
 * @property {string[]} [includes] Globs of the npm packages whose code counts as this package's.
 * @property {string} [exports] A pattern for the export names to identify. The default is all.
 * @property {Record<string, string>} [aliases] Internal functions that an export merely forwards to.
 * @property {boolean} [monolithic] Whether every bundle of the package holds a large part of it.
 * @property {string[]} [flags] Variables that Rollup proves false in most applications.
 * @property {string[]} [guards] Sanitizing functions that mention no HTML entity.
 */
/** @type {Record<string, Package>} */
const PACKAGES = JSON.parse(readFileSync(join(import.meta.dirname, "packages.json"), "utf8"));

/** Application code calls these too, so they belong to no package. */
const COMPILER_HELPERS = ["tslib", "@babel/runtime", "@swc/helpers", "@oxc-project/runtime"];

/** @type {import("esbuild").BuildOptions} */
const BUILD_OPTIONS = {
  bundle: true,
  write: false,
  format: "esm",
  minifySyntax: true,
  legalComments: "none",
  logLevel: "silent",
  conditions: ["production", "module"],
  external: ["node:*", "fs", "path", "url"],
  loader: { ".css": "empty", ".module.css": "empty" },
  define: {
    "process.env.NODE_ENV": '"production"',
    __VUE_OPTIONS_API__: "true",
    __VUE_PROD_DEVTOOLS__: "false",
    __VUE_PROD_HYDRATION_MISMATCH_DETAILS__: "false",
  },
};

/**
 * Whether the code of `npmName` is attributed to the package `name`, in whose bundle it occurs.
 * @param {string} npmName
 * @param {string} name
 */
function isOwnedBy(npmName, name) {
  if (COMPILER_HELPERS.includes(npmName)) return false;
  if (npmName in PACKAGES) return npmName === name;
  const owner = Object.keys(PACKAGES).find((key) => PACKAGES[key].includes?.some((glob) => matchesGlob(npmName, glob)));
  return (owner ?? name) === name;
}

/**
 * Returns the byte ranges of the modules of the package `name`, from esbuild's path comments.
 * @param {string} code One character for each byte.
 * @param {string} name
 */
function findOwnedRanges(code, name) {
  const comments = [...code.matchAll(/^\/\/ (node_modules\/.*|<stdin>)$/gm)];
  return comments.flatMap(({ 1: path, index }, position) =>
    path !== "<stdin>" && isOwnedBy(getNpmName(path), name) ? [[index, comments[position + 1]?.index ?? code.length]] : [],
  );
}

/**
 * Returns the `entries` that the release installed in `directory` has.
 * @param {string[]} entries
 * @param {string} directory
 */
async function filterResolvable(entries, directory) {
  const resolvable = [];
  for (const entry of entries) {
    const plugin = /** @type {import("esbuild").Plugin} */ ({
      name: "skip-contents",
      setup: ({ onLoad }) => onLoad({ filter: /node_modules/ }, () => ({ contents: "" })),
    });
    const stdin = { contents: `import ${JSON.stringify(entry)};`, resolveDir: directory };
    if (await build({ ...BUILD_OPTIONS, stdin, plugins: [plugin] }).catch(() => undefined)) resolvable.push(entry);
  }
  return resolvable;
}

/**
 * Removes the branches of `code` that are dead when all `flags` are false. Keeps the path comments.
 * @param {string} code
 * @param {string[]} flags
 */
function foldFlags(code, flags) {
  const read = new RegExp(`(?<![.\\w$"]|var |let )(${flags.join("|")})\\b(?!:| (=|\\|\\|=|\\?\\?=) )`, "g");
  return code.replace(/^(\/\/ node_modules\/.*\n)([^]*?)(?=^\/\/ node_modules\/|^export \{)/gm, (_, comment, module) =>
    comment + transformSync(module.replace(read, "false"), { minifySyntax: true }).code);
}

/**
 * Builds a bundle that exports the namespace of each entry, unless it is cached.
 * Returns its description, and that of its variant with folded flags.
 * @param {string} name
 * @param {string} releaseLine
 * @param {string} directory
 */
async function buildReferenceBundles(name, releaseLine, directory) {
  const { entries = [name], exports = "", aliases = {}, guards = [], flags = [], monolithic = false } = PACKAGES[name];
  const version = VERSIONS[releaseLine][getNpmName(entries[0])];
  if (!version || (releaseLine !== "current" && version === VERSIONS.current[name])) return [];
  const resolvable = await filterResolvable(entries, directory);
  if (resolvable.length === 0) throw new Error(`No entry of ${name}@${version} resolves: ${entries}`);
  const contents = resolvable.map((entry) => `export * as ${JSON.stringify(entry)} from ${JSON.stringify(entry)};`).join("\n");
  const key = hash("sha256", JSON.stringify([contents, BUILD_OPTIONS])).slice(0, 8);
  const path = join(CACHE_DIRECTORY, "bundles", `${name.replace("/", "+")}@${version}-${key}.js`);
  if (!existsSync(path)) {
    console.error(`Bundling ${name}@${version}`);
    const { outputFiles = [] } = await build({ ...BUILD_OPTIONS, absWorkingDir: directory, stdin: { contents, resolveDir: directory } });
    writeFileSync(path, outputFiles[0].contents);
  }
  const paths = [path];
  if (flags.length > 0) {
    paths.push(`${path}.folded.js`);
    writeFileSync(paths[1], foldFlags(readFileSync(path, "utf8"), flags));
  }
  return paths.map((path) => {
    const ranges = findOwnedRanges(readFileSync(path, "latin1"), name);
    return { package: name, path, ranges, entries: resolvable, exports, aliases, guards, monolithic };
  });
}

mkdirSync(join(CACHE_DIRECTORY, "bundles"), { recursive: true });
const bundles = [];
for (const releaseLine of Object.keys(VERSIONS)) {
  const directory = installPackages(releaseLine);
  for (const name of Object.keys(PACKAGES)) bundles.push(...(await buildReferenceBundles(name, releaseLine, directory)));
}
const manifestPath = join(CACHE_DIRECTORY, "bundles.json");
writeFileSync(manifestPath, JSON.stringify(bundles));
if (!process.argv.includes("--bundles-only")) {
  execFileSync("cargo", ["run", "--example", "signatures", "--", "generate", manifestPath, SIGNATURES_PATH], {
    cwd: REPOSITORY,
    stdio: "inherit",
  });
}
