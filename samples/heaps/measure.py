#!/usr/bin/env python3
"""Times the heap tools on one heap of graphs.lox, and prints a row for docs/stats.md."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent


def measure(runs: int, *command: str | Path) -> tuple[float, float]:
    """The median wall-clock seconds and peak resident bytes of a command, on Linux."""
    seconds, resident = [], []
    for _ in range(runs):
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            _, status, usage = os.wait4(run.pid, 0)
        if status != 0:
            sys.exit(f"This failed: {' '.join(map(str, command))}")
        seconds.append(time.perf_counter() - started)
        resident.append(usage.ru_maxrss * 1024)
    return statistics.median(seconds), statistics.median(resident)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=["mixed", "deep", "wide", "shared", "keyed"])
    parser.add_argument("objects", type=int)
    parser.add_argument("--glasslox", default="target/release/glasslox")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--devtools", metavar="SCRIPT", help="a node script that loads a snapshot")
    args = parser.parse_args()
    heap = [args.shape, str(args.objects)]

    def program(*options: str) -> tuple[float, float]:
        return measure(args.runs, args.glasslox, *options, HERE / "graphs.lox", "--", *heap)

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "a.heapsnapshot")
        plain, plain_bytes = program()
        tables, tables_bytes = program("--stats")
        dump, _ = program(f"--heap-dump={file}")
        row = [args.shape, f"{args.objects:,}", f"{plain:.2f} s", f"+{tables - plain:.2f} s"]
        row += [f"{(tables_bytes - plain_bytes) / args.objects:.0f} B", f"+{dump - plain:.2f} s"]
        if args.devtools:
            node, _ = measure(1, "node", HERE / "graphs.mjs", *heap, file)
            devtools, _ = measure(1, "node", args.devtools, file)
            analyze, _ = measure(args.runs, args.glasslox, "analyze", file)
            row += [f"{node:.1f} + {devtools:.1f} s", f"{(node + devtools) / tables:.1f}x"]
            row += [f"{analyze:.2f} s", f"{devtools / analyze:.1f}x"]
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
