// Bundles the imports of cases.json with each bundler, and reports what the signatures recognize.
//
//   node scripts/signatures/evaluate.mjs [RELEASE_LINE [CASE...]]
import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildBundle, BUNDLERS } from "./bundlers.mjs";
import { getNpmName, installPackages, REPOSITORY, SIGNATURES_PATH, VERSIONS } from "./install.mjs";

/** @type {Record<string, Record<string, string>>} Space-separated export names, by case and specifier. */
const CASES = JSON.parse(readFileSync(join(import.meta.dirname, "cases.json"), "utf8"));
const [releaseLine = "current", ...selectedCases] = process.argv.slice(2);
const directory = join(installPackages(releaseLine), "evaluation");
const toolDirectory = installPackages("current");

/**
 * Calls each import once, so that minifiers may inline it, under a key that survives minification.
 * @param {{specifier: string, name: string}[]} imports
 */
function createApplication(imports) {
  return [
    ...imports.map(({ specifier, name }, index) => `import { ${name} as value${index} } from "${specifier}";`),
    ...imports.map((_, index) => `globalThis.use({ use${index}: value${index}(globalThis.input, globalThis.options) });`),
    "globalThis.use((text) => { globalThis.applicationElement.innerHTML = text; });",
  ].join("\n");
}

/** @type {Map<string, {specifier: string, name: string}[]>} */
const importsByPath = new Map();
mkdirSync(directory, { recursive: true });
for (const caseName of selectedCases.length > 0 ? selectedCases : Object.keys(CASES)) {
  const imports = Object.entries(CASES[caseName])
    .filter(([specifier]) => getNpmName(specifier) in VERSIONS[releaseLine])
    .flatMap(([specifier, names]) => names.split(" ").map((name) => ({ specifier, name })));
  const application = createApplication(imports);
  const entry = join(directory, `${caseName}.mjs`);
  writeFileSync(entry, application);
  for (const bundler of imports.length > 0 ? Object.keys(BUNDLERS) : []) {
    const key = hash("sha256", application + imports.map(({ specifier }) => VERSIONS[releaseLine][getNpmName(specifier)])).slice(0, 8);
    const path = join(directory, `${caseName}.${bundler}.${key}.js`);
    if (!existsSync(path)) writeFileSync(path, await buildBundle(bundler, entry, toolDirectory));
    importsByPath.set(path, imports);
  }
}

const inspectArguments = ["run", "--quiet", "--example", "signatures", "--", "inspect", SIGNATURES_PATH, ...importsByPath.keys()];
const output = execFileSync("cargo", inspectArguments, { cwd: REPOSITORY, encoding: "utf8", maxBuffer: 1 << 30 });
/** @type {Record<string, {identified: number, total: number, tampered: number, unrecordedSinks: number}>} */
const totals = {};
for (const line of output.trim().split("\n")) {
  /** @type {{path: string, tampered: string[], otherSinks: [string | null, string][], references: {key: string, export: string}[]}} */
  const { path, tampered, otherSinks, references } = JSON.parse(line);
  const [caseName, bundler] = path.slice(directory.length + 1).split(".");
  const total = (totals[bundler] ??= { identified: 0, total: 0, tampered: 0, unrecordedSinks: 0 });
  const problems = tampered.map((name) => `${name} counts as tampered`);
  for (const [index, { specifier, name }] of (importsByPath.get(path) ?? []).entries()) {
    const actual = references.filter(({ key }) => key === `use${index}`).map((reference) => reference.export);
    const isIdentified = actual.includes(name === "default" ? "Namespace" : `Named("${name}")`);
    if (!isIdentified) problems.push(`${specifier}.${name}: ${actual.slice(0, 3).join(" ") || "no reference"}`);
    total.identified += Number(isIdentified);
    total.total += 1;
  }
  for (const [owner, code] of otherSinks) {
    if (!code.includes("applicationElement")) {
      total.unrecordedSinks += 1;
      problems.push(`unrecorded sink in ${owner ?? "no package"}: ${code.slice(0, 40)}`);
    } else if (owner) {
      process.exitCode = 1;
      problems.push(`application code counts as ${owner}`);
    }
  }
  total.tampered += tampered.length;
  if (problems.length > 0) console.log(`${caseName} ${bundler}: ${problems.join("; ")}`);
}
console.table(totals);
