#!/usr/bin/env node
// Runs the binary for this platform, and exits with its status.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import { fileURLToPath } from "node:url";

const platform = `${process.platform}-${process.arch}`;
const suffix = process.platform === "win32" ? ".exe" : "";
const binary = new URL(`../native/${platform}/mcp-app-lint${suffix}`, import.meta.url);

const child = spawn(fileURLToPath(binary), process.argv.slice(2), { stdio: "inherit" });

// The binary stops the servers that it started, so it must get the signal and be waited for.
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => child.kill(signal));
}
child.on("exit", (code, signal) => {
  process.exitCode = signal ? 128 + constants.signals[signal] : (code ?? 2);
});
child.on("error", (error) => {
  console.error(`error: this package has no binary that runs on ${platform}: ${error.message}`);
  console.error("Build mcp-app-lint from source with `cargo install`.");
  process.exitCode = 2;
});
