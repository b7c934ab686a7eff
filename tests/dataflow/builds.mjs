// Builds modules against the libraries and bundlers of tests/bundles.
import { mkdtempDisposableSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildBundle } from "../../scripts/signatures/bundlers.mjs";

const TOOL_DIRECTORY = join(import.meta.dirname, "../bundles");

/** Returns the production build of the module `source`. */
export async function buildSource(bundler, source) {
  // Imports resolve from here, and Git ignores the directory.
  using directory = mkdtempDisposableSync(join(TOOL_DIRECTORY, "node_modules/.build-"));
  const entry = join(directory.path, "application.mjs");
  writeFileSync(entry, source);
  return await buildBundle(bundler, entry, TOOL_DIRECTORY);
}
