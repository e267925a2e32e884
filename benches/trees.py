"""The processor time and the memory of `gdt check` on each behaviour tree in and below a folder."""

import argparse
import json
import os
import statistics
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from measure import Table, machine

RUNS = 3


@dataclass(frozen=True)
class Checked:
    file: Path
    seconds: float
    megabytes: float
    is_answered: bool
    is_partial: bool
    findings: list[str]


def check(gdt: Path, file: Path) -> Checked:
    times = []
    for _ in range(RUNS):
        command = [str(gdt), "check", str(file), "--format=json"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            assert process.stdout
            answer = json.loads(process.stdout.read() or "{}")
            _, status, usage = os.wait4(process.pid, 0)
        times.append(usage.ru_utime + usage.ru_stime)
    megabytes = usage.ru_maxrss / 1024
    findings = [it["finding"] for it in answer.get("diagnostics", []) if "finding" in it]
    is_answered = status == 0 or "unloadable" in findings
    is_partial = answer.get("partial", False)
    return Checked(file, statistics.median(times), megabytes, is_answered, is_partial, findings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gdt", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    checked = [check(arguments.gdt, file) for file in sorted(arguments.folder.rglob("*.xml"))]
    if not checked:
        raise SystemExit(f"{arguments.folder} has no XML")
    answered = sum(it.is_answered for it in checked)
    median = statistics.median(it.seconds for it in checked)
    slowest = max(checked, key=lambda it: it.seconds)
    largest = max(checked, key=lambda it: it.megabytes)
    partial = [it.file.name for it in checked if it.is_partial]
    findings = Counter(finding for it in checked for finding in it.findings)

    print(f"{machine()}\n")
    table = Table()
    table.row(
        "Files with an answer", f"{answered} of {len(checked)}", "all", answered == len(checked)
    )
    table.row("Median time", f"{median:.3f} s", "0.1 s", median < 0.1)
    table.row(
        "Longest time", f"{slowest.seconds:.2f} s, {slowest.file.name}", "5 s", slowest.seconds < 5
    )
    table.row(
        "Most memory",
        f"{largest.megabytes:.0f} MB, {largest.file.name}",
        "500 MB",
        largest.megabytes < 500,
    )
    table.row("Partial answers", ", ".join([str(len(partial)), *partial]), "3", len(partial) <= 3)
    table.row("Findings", ", ".join(f"{count} `{kind}`" for kind, count in findings.most_common()))
    raise SystemExit(1 if table.misses else 0)


if __name__ == "__main__":
    main()
