"""Generates the inputs that the benchmarks run on."""

from __future__ import annotations

import json
import shutil
import subprocess
import tarfile
from pathlib import Path

URI, MIME = "ui://bench/view.html", "text/html;profile=mcp-app"
EXTENSION = "io.modelcontextprotocol/ui"
OFFICIAL = [
    "basic-preact",
    "basic-react",
    "basic-solid",
    "basic-svelte",
    "basic-vanillajs",
    "basic-vue",
    "budget-allocator",
    "cohort-heatmap",
    "customer-segmentation",
    "map",
    "scenario-modeler",
    "shadertoy",
    "sheet-music",
    "system-monitor",
    "threejs",
    "transcript",
    "video-resource",
    "wiki-explorer",
]

BRIDGE = """
const state = {};
const panels = [];
const esc = s => String(s).replace(/[&<>"']/g, c => `&#${c.charCodeAt(0)};`);
let nextId = 1;
const send = (method, params) =>
  parent.postMessage({ jsonrpc: "2.0", id: nextId++, method, params }, "*");
addEventListener("message", event => {
  if (event.source !== parent) return;
  state.result = event.data.params?.structuredContent;
  panels.forEach(draw => draw(state.result));
});
"""
PANEL = """
function draw{n}(result) {{
  const rows = (result.rows{n} ?? []).filter(row => row.visible).slice(0, {n});
  const cells = rows.map(row => `<td title="${{esc(row.tip)}}">${{{cell}}}</td>`);
  document.getElementById("p{n}").innerHTML = `<table><tr>${{cells.join("")}}</tr></table>`;
}}
panels.push(draw{n});
document.getElementById("p{n}").onclick = () => send("tools/call", {{ name: "tool{n}" }});
"""


def create_view(size: int) -> str:
    """A hand-written view of about `size` bytes: all app code, with a fault in every tenth sink."""
    count = max(1, size // (len(PANEL) + 24))
    cells = ["row.name" if n % 10 == 0 else "esc(row.name)" for n in range(count)]
    panels = "".join(PANEL.format(n=n, cell=cell) for n, cell in enumerate(cells))
    elements = "".join(f'<div id="p{n}"></div>\n' for n in range(count))
    return f"<!doctype html><title>A</title>\n{elements}<script>{BRIDGE}{panels}</script>\n"


def install_official_views(cache: Path) -> Path:
    """Installs the official example servers and oxlint, and extracts their views and scripts."""
    if not (cache / "views").exists():
        cache.mkdir(parents=True, exist_ok=True)
        (cache / "package.json").write_text("{}")
        packages = [f"@modelcontextprotocol/server-{name}@2.0.3" for name in OFFICIAL]
        install = ["npm", "install", "--silent", "--ignore-scripts", "--no-audit"]
        subprocess.run([*install, *packages, "oxlint@1.100.0"], cwd=cache, check=True)
        (cache / "views").mkdir()
        for name in OFFICIAL:
            built = cache / f"node_modules/@modelcontextprotocol/server-{name}/dist/mcp-app.html"
            shutil.copy(built, cache / f"views/{name}.html")
            script = built.read_text().split('<script type="module"', 1)[1].split(">", 1)[1]
            (cache / f"views/{name}.js").write_text(script.split("</script>")[0])
    return cache / "views"


def create_project(directory: Path, html: str, file_count: int) -> Path:
    """A repository with one app among `file_count` source files."""
    for n in range(file_count):
        module = directory / f"src/p{n // 100}/m{n}.ts"
        module.parent.mkdir(parents=True, exist_ok=True)
        module.write_text(f"export const value{n} = (a: number) => a * {n};\n" * 20)
    (directory / "view.html").write_text(html)
    (directory / "server.js").write_text(
        f"""import {{ readFileSync }} from "node:fs";
server.registerResource("view", "{URI}", {{}}, async () => ({{ contents: [{{
  uri: "{URI}", mimeType: "{MIME}", _meta: {{ ui: {{ csp: {{}} }} }},
  text: readFileSync(new URL("./view.html", import.meta.url), "utf8") }}] }}));
"""
    )
    return directory


def create_monorepo(directory: Path, html: str, package_count: int) -> Path:
    """Writes `package_count` packages with one app each, and returns the first view."""
    for index in range(package_count):
        package = create_project(directory / f"packages/p{index}", html, 1)
        (package / "package.json").write_text("{}")
    return directory / "packages/p0/view.html"


def create_archive(directory: Path) -> Path:
    archive_path = directory.with_suffix(".tgz")
    with tarfile.open(archive_path, "w:gz") as tar:
        tar.add(directory, "package")
    return archive_path


def create_results(html: str) -> dict[str, dict[str, object]]:
    """Returns the result of each method of a server with one view."""
    tool = {"name": "show", "inputSchema": {}, "_meta": {"ui": {"resourceUri": URI}}}
    capabilities: object = {"tools": {}, "resources": {}, "extensions": {EXTENSION: {}}}
    return {
        "server/discover": {"supportedVersions": ["2026-07-28"], "capabilities": capabilities},
        "tools/list": {"tools": [tool]},
        "resources/list": {"resources": [{"uri": URI, "name": "view", "mimeType": MIME}]},
        "resources/templates/list": {"resourceTemplates": []},
        "resources/read": {"contents": [{"uri": URI, "mimeType": MIME, "text": html}]},
    }


def create_snapshots(directory: Path, html: str, count: int) -> list[str]:
    exchanges = [
        {"method": method, "result": result} | ({"name": URI} if "contents" in result else {})
        for method, result in create_results(html).items()
    ]
    text = json.dumps({"snapshotVersion": 1, "exchanges": exchanges})
    paths = [directory / f"snapshot{n}.json" for n in range(count)]
    for path in paths:
        path.write_text(text)
    return [str(path) for path in paths]


def create_batch(directory: Path, html: str, count: int) -> tuple[Path, Path]:
    """Writes `count` packages and snapshots with distinct views, and returns both directories."""
    package_directory, snapshot_directory = directory / "packages", directory / "snapshots"
    package_directory.mkdir(parents=True)
    snapshot_directory.mkdir()
    for index in range(count):
        distinct_html = html.replace("</script>", f";window.build = {index};</script>", 1)
        source = create_project(directory / f"source{index}", distinct_html, 10)
        (source / "package.json").write_text(json.dumps({"name": f"server{index}"}))
        create_archive(source).rename(package_directory / f"server{index}.tgz")
        [snapshot] = create_snapshots(source, distinct_html, 1)
        Path(snapshot).rename(snapshot_directory / f"server{index}.json")
    return package_directory, snapshot_directory
