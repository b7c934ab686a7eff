import { commands, window, workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

import { findProgram } from "./program.mjs";

const ID = "mcpAppLint";
const TITLE = "MCP App Lint";
const LANGUAGES = [
  "html",
  "javascript",
  "javascriptreact",
  "typescript",
  "typescriptreact",
  "vue",
  "svelte",
  "python",
  "json",
  "jsonc",
];

/** @type {LanguageClient | undefined} */
let client;
/** Restarts run one after another, so that two servers never overlap. */
let lastRestart = Promise.resolve();

/** @param {import("vscode").ExtensionContext} context */
export function activate(context) {
  const outputChannel = window.createOutputChannel(TITLE, { log: true });
  const restart = () => {
    lastRestart = lastRestart.then(stopClient).then(() => startClient(context.extensionPath, outputChannel));
    return lastRestart;
  };
  context.subscriptions.push(
    outputChannel,
    commands.registerCommand(`${ID}.restart`, restart),
    workspace.onDidGrantWorkspaceTrust(restart),
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration(ID) && restart()),
  );
  return restart();
}

export function deactivate() {
  return lastRestart.then(stopClient);
}

/**
 * @param {string} cwd Never the workspace: Windows looks for a program there before `PATH`.
 * @param {import("vscode").LogOutputChannel} outputChannel
 */
async function startClient(cwd, outputChannel) {
  const command = findProgram(workspace.getConfiguration(ID).get("path", ""), {
    folders: (workspace.workspaceFolders ?? []).map((folder) => folder.uri.fsPath),
    trusted: workspace.isTrusted,
  });
  client = new LanguageClient(
    ID,
    TITLE,
    { command, args: ["lsp"], options: { cwd } },
    {
      documentSelector: LANGUAGES.map((language) => ({ scheme: "file", language })),
      outputChannel,
    },
  );
  try {
    await client.start();
  } catch {
    window.showErrorMessage(`Could not run ${command}. Install it, or set ${ID}.path.`);
  }
}

async function stopClient() {
  const running = client?.isRunning() ? client : undefined;
  client = undefined;
  await running?.stop().catch((error) => running.error("The server did not stop.", error, false));
}
