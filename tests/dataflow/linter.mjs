// Runs the binary that MCP_APP_LINT names on many views at once.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, parse, resolve } from "node:path";

const BINARY = resolve(process.env.MCP_APP_LINT ?? join(import.meta.dirname, "../../target/debug/mcp-app-lint"));

/**
 * Returns the outcome of each module in `scripts`: "found", "unverified" or "safe".
 * `config` is the text of mcp-app-lint.toml.
 */
export function lintScripts(scripts, config = "") {
  using directory = mkdtempDisposableSync(join(tmpdir(), "mcp-app-lint-dataflow-"));
  writeFileSync(join(directory.path, "mcp-app-lint.toml"), config);
  const views = scripts.map((script, index) => {
    const inlineScript = script.replaceAll(/<(?=\/script|!--)/gi, "\\x3C");
    const html = `<!doctype html>\n<div id="root"></div>\n<script type="module">\n${inlineScript}\n</script>\n`;
    writeFileSync(join(directory.path, `${index}.html`), html);
    return `${index}.html`;
  });
  const options = { cwd: directory.path, encoding: "utf8", maxBuffer: Infinity };
  const result = spawnSync(BINARY, ["check", "--format", "json", "--config", "mcp-app-lint.toml", ...views], options);
  assert.ifError(result.error);
  assert.ok([0, 1].includes(result.status), `exit status ${result.status}: ${result.stderr}`);

  const { apps, findings } = JSON.parse(result.stdout);
  assert.equal(apps.length, scripts.length);
  const findingsByView = Object.groupBy(findings, (finding) => parse(finding.location?.path ?? "").name);
  return scripts.map((_, index) => {
    const rules = (findingsByView[index] ?? []).map((finding) => finding.rule);
    if (rules.includes("html-injection") || rules.includes("url-injection")) return "found";
    return rules.includes("unverified-sink") ? "unverified" : "safe";
  });
}
