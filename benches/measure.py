"""Measures time and memory from outside the program."""

from __future__ import annotations

import contextlib
import json
import statistics
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

Command = Sequence[str | Path]


def time_command(command: Command, stdin: bytes = b"") -> float:
    start = time.perf_counter()
    process = subprocess.run(command, input=stdin, capture_output=True, check=False)
    elapsed = (time.perf_counter() - start) * 1000
    if process.returncode not in (0, 1) and not process.stdout:
        raise SystemExit(
            f"{command[:6]} exited with status {process.returncode}: {process.stderr[-300:]!r}"
        )
    return elapsed


def measure_median_ms(command: Command, run_count: int = 9, stdin: bytes = b"") -> float:
    """The median wall time, after one run to warm the file cache."""
    return statistics.median([time_command(command, stdin) for _ in range(run_count + 1)][1:])


def measure_peak_megabytes(command: Command) -> float:
    """The peak resident sizes of the program and of each of its workers, added up. Linux only."""
    peaks: dict[str, int] = {}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError, IndexError):
                tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
                children = " ".join(task.read_text() for task in tasks).split()
                for pid in [str(process.pid), *children]:
                    status = Path(f"/proc/{pid}/status").read_text()
                    peaks[pid] = int(status.split("VmHWM:")[1].split()[0])
    return sum(peaks.values()) * 1024 / 1e6


def measure_edit_latency(
    binary: Path, file: Path, edit_count: int = 100, root: Path | None = None
) -> float:
    """The 95th percentile, in milliseconds, for edits that each move every finding down a line."""
    pipe = subprocess.PIPE
    with subprocess.Popen([binary, "lsp"], stdin=pipe, stdout=pipe) as server:
        stdin, stdout = server.stdin, server.stdout
        assert stdin and stdout

        def send_and_wait(
            method: str, params: object, expected_bytes: bytes, **extra_fields: int
        ) -> None:
            body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params} | extra_fields)
            stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
            stdin.flush()
            response = b""
            while expected_bytes not in response:
                length = int(stdout.readline().split(b":")[1])
                response = stdout.read(length + 2)

        root_uri = (root or file.parent).as_uri()
        send_and_wait("initialize", {"capabilities": {}, "rootUri": root_uri}, b"result", id=1)
        send_and_wait("initialized", {}, b"")
        uri, published = file.as_uri(), file.as_uri().encode()
        document = {"uri": uri, "languageId": "html", "version": 0, "text": file.read_text()}
        send_and_wait("textDocument/didOpen", {"textDocument": document}, published)
        start = {"line": 0, "character": 0}
        change = {"range": {"start": start, "end": start}, "text": "\n"}
        times = []
        for version in range(1, edit_count + 1):
            params = {"textDocument": {"uri": uri, "version": version}, "contentChanges": [change]}
            start_time = time.perf_counter()
            send_and_wait("textDocument/didChange", params, published)
            times.append((time.perf_counter() - start_time) * 1000)
        server.kill()
    return statistics.quantiles(times, n=20)[-1]
