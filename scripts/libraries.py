"""Measures how soon `raft-mutants hunt`, a random search for failures, finds each defect in examples/defects.csv.
Prints a CSV row for each defect that is found.

Usage: libraries.py BINARY SUBJECTS HUNTS [JOBS]. SUBJECTS is the folder in which scripts/subjects.sh has built the
libraries, and HUNTS is the folder for the failures that the searches save. JOBS searches run at the same time, by
default one for each core.

There is one search for each combination of library, version and settings. It uses one core, takes its seeds from a
hash of that combination's name, and is told nothing of the defects.

Each defect has a repro, which is a file that replays a failure. Every such file lists the failure's causes. A defect
counts as found once the search saves a failure that shares a cause with the defect's repro. So if several defects
share a cause, one failure counts for all of them.
"""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import zlib
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

Row = dict[str, str]
ROOT = Path(__file__).resolve().parent.parent
COLUMNS = "library version defect level upstream cpu_seconds repro settings fixed_in harm kind".split()
CPU_SECONDS = 600


def causes(repro: Path) -> set[tuple[str, str | None]]:
    """The causes that a saved failure lists. Each is what went wrong, and the kind of input that led to it."""
    return {(cause["what"], cause["input"]) for cause in json.loads(repro.read_text())["causes"]}


def repro_of(defect: Row) -> Path:
    folder = defect["version"] if defect["fixed_in"] else "repros"
    return Path("examples", defect["library"], folder, defect["defect"] + ".json")


def command_of(defect: Row, binary: str, subjects: Path) -> list[str]:
    name = "{library}-{version}".format(**defect) if defect["fixed_in"] else defect["library"]
    native = subjects / "native" / name
    return [str(native)] if native.exists() else [binary, "--subject", str(subjects / name)]


def cpu_seconds(hunt: psutil.Process) -> float:
    return sum(sum(process.cpu_times()[:4]) for process in [hunt, *hunt.children(recursive=True)])


def hunt(command: list[str], defects: list[Row], folder: Path) -> dict[str, float]:
    """Searches one library for failures until all these defects are found or its CPU time is used up. Returns the CPU
    seconds until each defect was found, and leaves out the defects that were not.
    """
    first = zlib.crc32(folder.name.encode()) * 1_000_000
    flags = ["--jobs", "1", "--no-shrink", "--for", "8h", "--seeds", f"{first}..{first + 1_000_000}", "--out", str(folder)]
    shutil.rmtree(folder, ignore_errors=True)
    child = psutil.Popen([*command, "hunt", *flags, *defects[0]["settings"].split()], stdout=sys.stderr)
    found: dict[str, float] = {}
    spent = 0.0
    while len(found) < len(defects) and spent < CPU_SECONDS and child.poll() is None:
        time.sleep(0.1)
        try:
            spent = cpu_seconds(child)
        except psutil.NoSuchProcess:  # a child process ended while it was being measured
            continue
        seen = {cause for repro in folder.glob("[!.]*.json") for cause in causes(repro)}
        found = {row["defect"]: spent for row in defects if causes(ROOT / repro_of(row)) & seen} | found
    if child.poll() is not None:
        sys.exit(f"The hunt in {folder} ended by itself, with exit code {child.returncode}.")
    child.send_signal(signal.SIGINT)
    child.wait()
    return found


def level_of(command: list[str], repro: Path) -> str:
    """Replays a saved failure, and returns how grave its worst violation is. From least to most grave: `early` (a
    protocol rule is broken), `safety` (a safety property of Raft is broken) and `client` (clients can see the harm).
    """
    replayed = json.loads(subprocess.check_output([*command, "replay", str(ROOT / repro), "--json"]))
    return str(max((violation["level"] for violation in replayed["violations"]), key=["early", "safety", "client"].index))


def rows_of(defects: list[Row], command: list[str], folder: Path) -> list[Row]:
    found, rows = hunt(command, defects, folder), []
    for row in defects:
        if row["defect"] in found:
            level, seconds = level_of(command, repro_of(row)), f"{found[row['defect']]:.1f}"
            rows.append({**row, "level": level, "cpu_seconds": seconds, "repro": str(repro_of(row))})
        else:
            print(f"NOT FOUND: {row['defect']} of {folder.name}", file=sys.stderr)
    return rows


def main(binary: str, subjects: str, hunts: str, jobs: str | None = None) -> None:
    groups: dict[str, list[Row]] = defaultdict(list)
    with (ROOT / "examples/defects.csv").open(newline="") as table:
        for row in csv.DictReader(table):
            groups["-".join([row["library"], row["version"], *row["settings"].split()[1::2]])].append(row)
    out = csv.DictWriter(sys.stdout, COLUMNS, extrasaction="ignore", lineterminator="\n")
    out.writeheader()
    with ThreadPoolExecutor(int(jobs) if jobs else os.cpu_count()) as cores:
        results = [
            cores.submit(rows_of, defects, command_of(defects[0], binary, Path(subjects)), Path(hunts, name))
            for name, defects in groups.items()
        ]
        for result in results:
            out.writerows(result.result())


if __name__ == "__main__":
    main(*sys.argv[1:])
