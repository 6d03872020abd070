#!/usr/bin/env python3
"""Runs the xferbench commands of the README and the manual that need no GPU and no second host.

A page's commands run in order, in a folder of their own, with few iterations.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMAND = re.compile(r'(?:\$ )?((?:\w+=(?:"[^"]*"|\S*) )*(?:build/)?xferbench [a-z-].*)')
NOT_FOR_HERE = re.compile(r"\b(PRESET|FILE|FOLDER|PAGE|SIZE|LINE)\b|TB_NUM_RANKS|TB_RANK|TB_MASTER|\.\.\.")
NO_HARDWARE = re.compile(
    r"(\[ERROR\]|could not test:) .*\b(needs|no) (\S+ ){0,4}(GPU|NIC|rank)s?\b|letters and devices allow"
)
# These judge timings or the host, so they may rightly fail on a busy machine.
JUDGES = re.compile(r"xferbench (burnin|compare|doctor|healthcheck)\b")
LIMITS = '{"schema": 1, "limits": [{"name": "any host", "checks": {"host_memory": {"gbps": 0.01}}}]}'


def commands_of(page: Path) -> Iterator[str]:
    fenced = False
    for line in page.read_text().splitlines():
        fenced ^= line.startswith("```")
        match = COMMAND.fullmatch(line.strip())
        if match and (fenced or line.startswith("    ")) and not NOT_FOR_HERE.search(match[1]):
            shortened = re.sub(r"--duration \S+", "--duration 2", match[1])
            shortened = re.sub(r"TB_STORAGE_PATHS=\S+", "TB_STORAGE_PATHS=.", shortened)
            yield re.sub(r"SWEEP_TIME_LIMIT=\d+", "SWEEP_TIME_LIMIT=1", shortened)


def outcome_of(command: str, folder: Path) -> str:
    environment = os.environ | {
        "PATH": f"{folder / 'build'}:{os.environ['PATH']}",
        "CUDA_VISIBLE_DEVICES": "-1",
        "HIP_VISIBLE_DEVICES": "-1",
        "NUM_ITERATIONS": "2",
        "NUM_WARMUPS": "1",
    }
    shell = ["timeout", "300", "bash", "-o", "pipefail", "-c", command]
    run = subprocess.run(shell, cwd=folder, env=environment, input="", capture_output=True, text=True)
    if run.returncode == 2 and NO_HARDWARE.search(run.stderr + run.stdout):
        return "skipped"
    expected = {1} if "--inject" in command else {0, 1} if JUDGES.search(command) else {0}
    if run.returncode in expected or "compare cannot tell" in run.stderr:
        return "passed"
    print(f"Status {run.returncode}: {run.stderr}", end="")
    return "failed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that holds xferbench")
    build = parser.parse_args().build.resolve()

    outcomes: Counter[str] = Counter()
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "build").symlink_to(build)
            shutil.copytree(ROOT / "configs", folder / "configs")
            (folder / "my-limits.json").write_text(LIMITS)
            for command in commands_of(page):
                outcome = outcome_of(command, folder)
                outcomes[outcome] += 1
                print(f"{outcome:8}{page.name}: {command}", flush=True)
    print(f"{outcomes['passed']} passed, {outcomes['failed']} failed, {outcomes['skipped']} skipped")
    return 0 if outcomes["passed"] and not outcomes["failed"] else 1


if __name__ == "__main__":
    sys.exit(main())
