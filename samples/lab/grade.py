#!/usr/bin/env python3
"""Grades submissions of chat.lox. Exits with 1 unless all of them get full marks."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

DRIVER = Path(__file__).with_name("driver.lox")
PARTS = ["messages", "visitors", "uploads"]
# Each part does its work 1,000 times, so a leak of one word a time is well above this.
ALLOWED_GROWTH = 1024
# Room set aside beforehand does not grow, so the whole heap has a limit too.
ALLOWED_HEAP = 256 * 1024

Json = dict[str, Any]


def run(glasslox: str, timeout: float, submission: Path) -> tuple[Json | None, str]:
    """Gives the statistics of a run under the driver, if it got that far, and its errors."""
    with tempfile.TemporaryDirectory() as folder:
        stats = Path(folder, "stats.json")
        command = [glasslox, "run", "--sandbox", f"--timeout={timeout}"]
        command += ["--max-heap=64M", "--max-output=1M"]
        command += [f"--driver={DRIVER}", f"--stats-json={stats}", str(submission.absolute())]
        done = subprocess.run(command, input=b"", capture_output=True, check=False)
        errors = done.stderr.decode(errors="replace")
        return json.loads(stats.read_bytes()) if stats.exists() else None, errors


def census(stats: Json, label: str) -> Counter[str] | None:
    """The bytes of each class at a mark, unless it is missing or the submission forged one."""
    marks = [mark for mark in stats["snapshots"] if mark["label"] == f"lab: {label}"]
    if len(marks) != 1:
        return None
    sizes: Counter[str] = Counter()
    for row in marks[0]["objects"]:
        sizes[row["class"]] += row["bytes"]
    return sizes


def fault(stats: Json, part: str) -> str | None:
    """Why a part earns no point."""
    before, after = census(stats, f"before {part}"), census(stats, f"after {part}")
    if before is None or after is None:
        return "not measured; take out your own snapshot() calls"
    # Subtracting Counters keeps only the classes that grew.
    growth = after - before
    if growth.total() > ALLOWED_GROWTH:
        return f"leaks {growth.total():,} bytes, most in {growth.most_common(1)[0][0]}"
    if before.total() > ALLOWED_HEAP:
        return f"starts with {before.total():,} bytes in use"
    return None


def grade(stats: Json | None, errors: str) -> tuple[int, list[str]]:
    """The points earned, and remarks for the student."""
    # Only "ok" means that the driver reached its end: a submission can call exit(0) too.
    if stats is None or stats["run"]["outcome"] != "ok":
        outcome = stats["run"]["outcome"] if stats else "not run"
        return 0, [f"did not finish: {outcome}", *errors.splitlines()[:5]]
    faults = {part: fault(stats, part) for part in PARTS}
    remarks = [f"{part}: {why or 'no leak'}" for part, why in faults.items()]
    return sum(why is None for why in faults.values()), remarks


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("submissions", nargs="+", type=Path, metavar="SUBMISSION")
    parser.add_argument("--glasslox", default="glasslox", help="the binary, if not on the PATH")
    parser.add_argument("--timeout", default=10.0, type=float, help="seconds for each submission")
    args = parser.parse_args()
    perfect = True
    for submission in args.submissions:
        try:
            points, remarks = grade(*run(args.glasslox, args.timeout, submission))
        except OSError as error:
            parser.error(f"cannot run {args.glasslox}: {error.strerror}")
        print(f"{submission}: {points}/{len(PARTS)}")
        for remark in remarks:
            # A submission chooses this text, so it must not steer the terminal.
            print("  " + "".join(c if c.isprintable() else "?" for c in remark[:200]))
        perfect &= points == len(PARTS)
    return 0 if perfect else 1


if __name__ == "__main__":
    sys.exit(main())
