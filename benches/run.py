#!/usr/bin/env python3
"""Times each interface of a release build, and prints the rows of docs/performance.md."""

from __future__ import annotations

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import inputs
from measure import (
    Command,
    measure_edit_latency,
    measure_median_ms,
    measure_peak_megabytes,
    time_command,
)

BENCH_DIRECTORY = Path(__file__).resolve().parent
OXLINT_RULES = [
    "unicorn/require-post-message-target-origin",
    "react/no-danger",
    "no-eval",
    "no-implied-eval",
    "no-script-url",
]


@dataclass
class Bench:
    binary: Path
    views: Path
    scratch: Path
    packages: list[Path]
    clones: Path | None

    def create_check_command(self, *arguments: str | Path) -> Command:
        return [self.binary, "check", "--format", "json", *arguments]

    def write_file(self, name: str, text: str) -> Path:
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path


def print_row(label: str, *figures: float, unit: str = "ms") -> None:
    cells = [f"{figure:.{int(figure < 10)}f} {unit}" for figure in figures]
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def benchmark_official(bench: Bench) -> None:
    settings = {
        "plugins": ["unicorn", "react"],
        "categories": {"correctness": "off"},
        "rules": dict.fromkeys(OXLINT_RULES, "warn"),
    }
    config = bench.write_file("oxlint.json", json.dumps(settings))
    scripts = [bench.write_file(f"js/{js.name}", js.read_text()) for js in bench.views.glob("*.js")]
    oxlint = bench.views.parent / "node_modules/.bin/oxlint"
    # In this checkout, `check` would also read the project around the views.
    pages = sorted(bench.views.glob("*.html"))
    linter_command = bench.create_check_command(
        *(bench.write_file(f"views/{page.name}", page.read_text()) for page in pages)
    )
    oxlint_command: Command = [oxlint, "-c", config, "-f", "json", *scripts]
    pairs = [(time_command(linter_command), time_command(oxlint_command)) for _ in range(22)][1:]
    print_row("18 official views; oxlint", *map(statistics.median, zip(*pairs, strict=True)))
    launcher_time = measure_median_ms([oxlint, "--version"], 21)
    print_row("oxlint's launcher", launcher_time)
    ratio = statistics.median(
        (oxlint_time - launcher_time) / linter_time for linter_time, oxlint_time in pairs
    )
    print(f"| Ratio without the launcher | {ratio:.2f} |")
    print_row("Peak memory", measure_peak_megabytes(linter_command), unit="MB")


def benchmark_files(bench: Bench) -> None:
    def time_view(size: int) -> float:
        return measure_median_ms(
            bench.create_check_command(bench.write_file("view.html", inputs.create_view(size))), 41
        )

    print_row("Small view, 5 KB; 50 KB", time_view(5_000), time_view(50_000))
    print_row("Large view, 100 KB; 1 MB", time_view(100_000), time_view(1_000_000))


def benchmark_formats(bench: Bench) -> None:
    views = [
        bench.write_file(f"{size}.html", inputs.create_view(size)) for size in (50_000, 500_000)
    ]
    for name in ("human", "json", "review", "html", "sarif", "github"):
        commands = [[str(bench.binary), "check", "--format", name, str(view)] for view in views]
        print_row(f"`--format {name}`, 50 KB; 500 KB", *map(measure_median_ms, commands))


def benchmark_projects(bench: Bench) -> None:
    html = (bench.views / "basic-react.html").read_text()
    directories = {
        n: inputs.create_project(bench.scratch / f"p{n}", html, n) for n in (500, 5_000, 50_000)
    }
    times = [
        measure_median_ms(bench.create_check_command(directories[n]), 3) for n in (5_000, 50_000)
    ]
    print_row("Project, 5,000 files; 50,000", *times)
    times = [
        measure_median_ms(bench.create_check_command(inputs.create_archive(directories[n])), 3)
        for n in (500, 5_000)
    ]
    print_row("Archive, 500 files; 5,000", *times)


def benchmark_packages(bench: Bench) -> None:
    for package in bench.packages:
        print_row(package.name, measure_median_ms(bench.create_check_command(package), 3))


def benchmark_repositories(bench: Bench) -> None:
    """Times `check` at the root of each working tree in `--clones`."""
    clones = sorted(bench.clones.iterdir()) if bench.clones else []
    times = {
        clone.name: measure_median_ms(bench.create_check_command(clone), 3)
        for clone in clones
        if clone.is_dir()
    }
    if times:
        print_row(f"Median of {len(times)} repositories", statistics.median(times.values()))
    for name in sorted(times, key=times.__getitem__, reverse=True)[:5]:
        print_row(name, times[name])


def benchmark_snapshots(bench: Bench) -> None:
    html = (bench.views / "basic-react.html").read_text()
    paths = inputs.create_snapshots(bench.scratch, html, 1000)
    commands = [bench.create_check_command(*paths[:count]) for count in (100, 1000)]
    print_row(
        "Snapshots of a 400 KB view, 100; 1,000", *(measure_median_ms(it, 1) for it in commands)
    )
    peaks = [measure_peak_megabytes(commands[1])]
    inputs.create_snapshots(bench.scratch, html + f"<!--{' ' * 1_200_000}-->", 1000)
    print_row(
        "Peak memory for 1,000, of 400 KB; 1.6 MB",
        *peaks,
        measure_peak_megabytes(commands[1]),
        unit="MB",
    )


def benchmark_batch(bench: Bench) -> None:
    bundle = (bench.views / "basic-react.html").read_text()
    for label, html in (("20 KB view", inputs.create_view(20_000)), ("400 KB bundle", bundle)):
        directories = inputs.create_batch(bench.scratch / label, html, 200)
        commands = [bench.create_check_command(directory) for directory in directories]
        print_row(
            f"200 packages; 200 snapshots, {label}", *(measure_median_ms(it, 3) for it in commands)
        )
        print_row("Peak memory", *map(measure_peak_megabytes, commands), unit="MB")


def benchmark_audit(bench: Bench) -> None:
    html = (bench.views / "basic-react.html").read_text()
    script = (bench.views / "basic-react.js").read_text()
    added = []
    for text in (html, html + f"<script type=module>{script}</script>" * 9):
        server: Command = [
            sys.executable,
            BENCH_DIRECTORY / "server.py",
            bench.write_file("served.html", text),
        ]
        requests = [json.dumps({"id": 1, "method": method}) for method in inputs.create_results("")]
        server_time = measure_median_ms(server, stdin="\n".join(requests).encode())
        added.append(
            measure_median_ms([bench.binary, "audit", "--format", "json", "--", *server])
            - server_time
        )
    print_row("Audit, beyond the server's own time, 400 KB; 4 MB", *added)


def benchmark_browser(bench: Bench) -> None:
    html = (bench.views / "basic-react.html").read_text()
    views = [bench.write_file(f"view{index}.html", html) for index in range(6)]
    one, six = (
        measure_median_ms(bench.create_check_command("--browser", *views[:count]), 3)
        for count in (1, 6)
    )
    print_row(
        "`--browser`, a 400 KB view with the browser's start; each further view",
        one,
        (six - one) / 5,
    )


def benchmark_editor(bench: Bench) -> None:
    def time_view(name: str, html: str) -> float:
        directory = inputs.create_project(bench.scratch / name, html, 1000)
        return measure_edit_latency(bench.binary, directory / "view.html")

    sizes = (50_000, 500_000)
    print_row(
        "Editor, 50 KB; 500 KB",
        *(time_view(f"e{size}", inputs.create_view(size)) for size in sizes),
    )
    print_row(
        "Editor, 1.2 MB bundle", time_view("bundle", (bench.views / "threejs.html").read_text())
    )


def benchmark_monorepo(bench: Bench) -> None:
    def time_edits(package_count: int) -> float:
        root = bench.scratch / f"m{package_count}"
        view = inputs.create_monorepo(root, inputs.create_view(2_000), package_count)
        return measure_edit_latency(bench.binary, view, root=root)

    print_row("Editor, 30 packages; 300", time_edits(30), time_edits(300))


def main() -> None:
    groups: dict[str, Callable[[Bench], None]] = {
        "official": benchmark_official,
        "files": benchmark_files,
        "formats": benchmark_formats,
        "projects": benchmark_projects,
        "packages": benchmark_packages,
        "repositories": benchmark_repositories,
        "snapshots": benchmark_snapshots,
        "batch": benchmark_batch,
        "audit": benchmark_audit,
        "browser": benchmark_browser,
        "editor": benchmark_editor,
        "monorepo": benchmark_monorepo,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=", ".join(groups))
    parser.add_argument(
        "--bin", type=Path, default=BENCH_DIRECTORY.parent / "target/release/mcp-app-lint"
    )
    parser.add_argument(
        "--packages", type=Path, nargs="*", default=[], help="directories or archives"
    )
    parser.add_argument("--clones", type=Path, help="a directory of cloned repositories")
    options = parser.parse_args()
    if unknown_names := [name for name in options.only if name not in groups]:
        parser.error(f"unknown group: {', '.join(unknown_names)}")
    views = inputs.install_official_views(BENCH_DIRECTORY.parent / "target/benches")
    for name, run_group in groups.items():
        if not options.only or name in options.only:
            with tempfile.TemporaryDirectory() as scratch:
                binary, directory = options.bin.resolve(), Path(scratch).resolve()
                run_group(Bench(binary, views, directory, options.packages, options.clones))


if __name__ == "__main__":
    main()
