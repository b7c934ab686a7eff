import { existsSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";

const NAME = "mcp-app-lint";

/**
 * The program to run as the language server.
 *
 * @param {string} setting The value of `mcpAppLint.path`.
 * @param {{ folders: string[], trusted: boolean }} workspace
 * @returns {string}
 */
export function findProgram(setting, workspace) {
  const folders = workspace.trusted ? workspace.folders : [];
  if (!setting) {
    return folders.flatMap(listInstalledPaths).find(existsSync) ?? NAME;
  }
  if (/^~[/\\]/.test(setting)) {
    return path.join(homedir(), setting.slice(2));
  }
  const isBareName = path.basename(setting) === setting;
  return isBareName || folders.length === 0 ? setting : path.resolve(folders[0], setting);
}

/**
 * Returns the paths at which npm and pip install the binary. npm's launcher needs a shell on Windows.
 *
 * @param {string} directory
 * @returns {string[]}
 */
function listInstalledPaths(directory) {
  const [file, scripts] = process.platform === "win32" ? [`${NAME}.exe`, "Scripts"] : [NAME, "bin"];
  return [
    path.join(directory, "node_modules", NAME, "native", `${process.platform}-${process.arch}`, file),
    path.join(directory, ".venv", scripts, file),
  ];
}
