// Installs the pinned packages of versions.json in a cache directory outside the repository.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

export const CACHE_DIRECTORY = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "mcp-app-lint-signatures");

export const REPOSITORY = join(import.meta.dirname, "../..");
export const SIGNATURES_PATH = join(REPOSITORY, "rules/signatures/signatures.bin");

/** @param {string} path A specifier, or a path below `node_modules`. */
export const getNpmName = (path) => path.split("node_modules/").at(-1)?.match(/^(@[^/]+\/)?[^/]+/)?.[0] ?? path;

/** @type {Record<string, Record<string, string>>} Package versions by release line. */
export const VERSIONS = JSON.parse(readFileSync(join(import.meta.dirname, "versions.json"), "utf8"));

/**
 * Returns the directory whose `node_modules` holds the packages of `releaseLine`.
 * @param {string} releaseLine A key of versions.json.
 */
export function installPackages(releaseLine) {
  const directory = join(CACHE_DIRECTORY, releaseLine);
  const manifest = JSON.stringify({ private: true, dependencies: VERSIONS[releaseLine] });
  const marker = join(directory, ".installed");
  if (existsSync(marker) && readFileSync(marker, "utf8") === manifest) return directory;
  mkdirSync(directory, { recursive: true });
  writeFileSync(join(directory, "package.json"), manifest);
  execFileSync("npm", ["install", "--legacy-peer-deps", "--ignore-scripts", "--no-audit", "--no-fund"], {
    cwd: directory,
    stdio: ["ignore", process.stderr, process.stderr],
  });
  writeFileSync(marker, manifest);
  return directory;
}
