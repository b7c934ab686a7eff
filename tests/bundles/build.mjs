// Prints the production build of the module on standard input.
//
//   node build.mjs BUNDLER < application.js
import { mkdtempDisposableSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildBundle } from "../../scripts/signatures/bundlers.mjs";

// Imports resolve from here, and Git ignores the directory.
using directory = mkdtempDisposableSync(join(import.meta.dirname, "node_modules/.build-"));
const entry = join(directory.path, "application.mjs");
writeFileSync(entry, readFileSync(process.stdin.fd));
process.stdout.write(await buildBundle(process.argv[2], entry, import.meta.dirname));
