"""Has the real readers load our files, and compares their figures with our --stats-json.

.ci/checks/oracles installs the readers and runs this: oracles.py GLASSLOX READERS
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

GLASSLOX, READERS = sys.argv[1:]
EVERY_ROW = "--top=10000000"
# DevTools' rows for the objects that it groups by type.
V8_NAMES = {"String": "(string)", "Closure": "Function"}


def run(*command, code=0, quiet=True):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == code and not (quiet and done.stderr), (command, done.stderr)
    return done.stdout


def same(what, ours, theirs):
    if isinstance(ours, dict):
        for key in ours.keys() | theirs.keys():
            same(f"{what}, {key}", ours.get(key), theirs.get(key))
    assert ours == theirs, f"{what}: we say {ours}, and the reader {theirs}"


def devtools(stats, snapshot, quiet):
    """Compares the total and each object's retained size, and gives DevTools' rows."""
    theirs = json.loads(run("node", f"{READERS}/heapsnapshot.mjs", "--ids", snapshot, quiet=quiet))
    same("total size", stats["heap"]["bytes"], theirs["totalSize"])
    assert stats["retainers"]
    for row in stats["retainers"]:
        same(f"retained by {row['path']}", row["retained"], theirs["retained"][str(row["id"])])
    print(f"  DevTools: {stats['heap']['objects']} objects, {len(stats['retainers'])} retainers")
    return theirs["classes"]


def figures(row):
    return {"count": row["count"], "self": row["bytes"], "retained": row["retained"]}


def our_snapshot(stats, snapshot):
    def name(row):
        if row["class"] in ("Function", "Object"):
            return f"{row['class']} ({row['file']}:{row['line']})"
        return V8_NAMES.get(row["label"], row["label"])

    ours = {name(row): figures(row) for row in stats["objects"]}
    same("classes", ours, devtools(stats, snapshot, quiet=True))


def nodes_snapshot(folder, script, *args):
    print(f"node {script}", *args)
    snapshot, file = f"{folder}/node.heapsnapshot", Path(folder, "node.json")
    run("node", script, *args, snapshot)
    run(GLASSLOX, "analyze", snapshot, EVERY_ROW, "--stats-json", file)
    stats = json.loads(file.read_bytes())
    ours = {row["class"]: figures(row) for row in stats["objects"]}
    # DevTools splits a class by location, by detachment, and `Object` by its properties.
    parts = {}
    for name, row in devtools(stats, snapshot, quiet=False).items():
        name = re.sub(r"^Detached |@-?\d+:-?\d+:-?\d+$", "", name)
        parts.setdefault("Object" if name.startswith("{") else name, []).append(row)
    for name, rows in parts.items():
        if len(rows) > 1:
            # The parts' retained sizes overlap, so they have no sum to compare.
            ours[name].pop("retained")
            rows[0] = {key: sum(row[key] for row in rows) for key in ("count", "self")}
    same("classes", ours, {name: rows[0] for name, rows in parts.items()})


def visualvm(stats, dump, exact):
    theirs = json.loads(run("sh", f"{READERS}/hprof.sh", dump))["classes"]
    for row in stats["objects"]:
        found = theirs[row["label"].replace("/", ".")]
        same(f"instances of {row['label']}", row["count"], found["count"])
        assert found["retained"] > 0, f"no root reaches a {row['label']}"
        if row["label"] in exact:
            same(f"retained by {row['label']}", row["retained"], found["retained"])
    assert set(exact) <= theirs.keys()
    print(f"  VisualVM: {len(stats['objects'])} classes")


def pprof(stats, profile):
    fields = {
        "alloc_objects": "allocated_objects",
        "alloc_space": "allocated_bytes",
        "inuse_objects": "live_objects",
        "inuse_space": "live_bytes",
    }
    totals = ["allocated_objects", "allocated_bytes", "objects", "bytes"]
    for (kind, field), total in zip(fields.items(), totals, strict=True):
        options = ["-top", "-lines", "-unit=B", "-nodefraction=0", f"-sample_index={kind}"]
        text = run(f"{READERS}/go/bin/go", "tool", "pprof", *options, profile)
        same(f"total {kind}", stats["heap"][total], int(re.search(r"of (\d+)B? total", text)[1]))
        ours, theirs = Counter(), Counter()
        for row in stats["sites"]:
            ours[row["line"]] += row[field]
        for flat, line in re.findall(r"^ *(\d+)B? .*\.lox:(\d+)$", text, re.MULTILINE):
            theirs[int(line)] += int(flat)
        same(kind, +ours, +theirs)
    print(f"  pprof: {len(stats['sites'])} sites")


def trace_engine(stats, trace):
    theirs = json.loads(run("node", f"{READERS}/trace.mjs", trace))
    gc, jit = stats["gc"], stats["jit"]
    ours = Counter({"run": 1, "minor GC": gc["minor"], "major GC": gc["major"]})
    ours["snapshot"] = len(stats["snapshots"])
    ours.update({phase["name"]: phase["count"] for phase in gc["phases"]})
    ours.update(f"compile {row['function']}" for row in jit["compilations"])
    ours.update(f"deopt {row['function']}" for row in jit["deopts"])
    same("events", dict(+ours), {name: row["count"] for name, row in theirs.items()})
    for phase in gc["phases"]:
        # Each end of a span is rounded to 125 ns.
        error = abs(theirs[phase["name"]]["us"] * 1000 - phase["total_ns"])
        assert error <= 125 * phase["count"], phase
    print(f"  trace engine: {ours.total()} events")


def our_files(folder, *args, code=0, exact=()):
    print("glasslox", *args)
    dumps = [f"{folder}/a.{extension}" for extension in ("heapsnapshot", "hprof", "pb.gz")]
    file, trace = Path(folder, "a.json"), f"{folder}/trace.json"
    options = [EVERY_ROW, f"--stats-json={file}", f"--trace={trace}", "--nursery=64K"]
    options += [f"--heap-dump={dump}" for dump in dumps]
    run(GLASSLOX, *options, *args, code=code, quiet=False)
    stats = json.loads(file.read_bytes())
    our_snapshot(stats, dumps[0])
    visualvm(stats, dumps[1], exact)
    pprof(stats, dumps[2])
    trace_engine(stats, trace)


with tempfile.TemporaryDirectory() as scratch:
    graphs = ["samples/heaps/graphs.lox", "--"]
    our_files(scratch, "--jit=eager", "--site-depth=3", "tests/heaps/zoo.lox", code=70)
    our_files(scratch, "--jit-threshold=50", "samples/library.lox")
    our_files(scratch, *graphs, "mixed", "20000", exact=["Tree", "Link", "Item"])
    our_files(scratch, "--gc=mark-compact", *graphs, "shared", "5000", exact=["Tree"])
    nodes_snapshot(scratch, "tests/heaps/zoo.mjs")
    nodes_snapshot(scratch, "samples/heaps/graphs.mjs", "shared", "5000")
