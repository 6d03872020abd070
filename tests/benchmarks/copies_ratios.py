#!/usr/bin/env python3
"""Hold `scatter` and `hostmem` against plain CUDA in one run: copies_ratios.py XFERBENCH BASELINE [SECONDS]

BASELINE is the program built from copies_baseline.cu. The two take turns on the CPUs of NUMA node 0. Many
rows are limited by one CPU core, and vary by more than the target allows. So the rounds go on until each
ratio is clearly above or below its target, or for SECONDS. Exits 1 if a ratio misses its target.
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from estimates import Rounds, trimmed_mean
from measuring import Row, output, report

TARGET = 0.97
FEWEST_ROUNDS = 7
DEFAULT_SECONDS = 1080
# The baseline's argument, and ours for the same rows.
COMMANDS = {size: ["scatter", "--piece-sizes", size] for size in ("4K", "32K", "256K")} | {
    "hostmem": ["hostmem", "--num-cpu-devices", "1"]
}


def keep_to_first_node() -> None:
    """The baseline's host memory then lies where ours does, provided that GPU 0 is on that node."""
    node = "/sys/devices/system/node/node0"
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {cpu for cpu in allowed if os.path.exists(f"{node}/cpu{cpu}")} or allowed)


def figure_of(test: dict[str, Any]) -> float:
    entry = (test["transfers"] or test["probes"])[0]
    if entry["validation"] != "pass":
        sys.exit(f"not validated: {test['label']}")
    return float(entry["median_gbps" if test["transfers"] else "median_ms"])


@dataclass
class Comparison:
    """The rows that one command of each program gives."""

    our_command: list[str]
    baseline_command: list[str]
    by_label: dict[str, Rounds] = field(default_factory=dict)
    skipped: set[str] = field(default_factory=set)
    seconds: float = 0

    def run_round(self) -> None:
        began = time.monotonic()
        tests = json.loads(output(self.our_command))["tests"]
        ours = {test["label"]: figure_of(test) for test in tests if test["status"] != "skipped"}
        for line in output(self.baseline_command).splitlines():
            label, value, unit = line.split(",")
            if label not in ours:
                self.skipped.add(label)
                continue
            rounds = self.by_label.setdefault(label, Rounds(lower_is_better=unit == "ms"))
            rounds.ours.append(ours[label])
            rounds.reference.append(float(value))
        self.seconds += time.monotonic() - began

    def judged(self) -> dict[str, Rounds]:
        """Without the rows that this machine could not run in every round."""
        return {label: rounds for label, rounds in self.by_label.items() if label not in self.skipped}

    def is_decided(self) -> bool:
        return all(rounds.is_clear_of(TARGET) for rounds in self.judged().values())

    def rows(self) -> Iterator[Row]:
        for label in sorted(self.skipped):
            print(f"Skipped: there is no figure for {label} on this machine.")
        for label, rounds in self.judged().items():
            own, base = (trimmed_mean(figures)[0] for figures in (rounds.ours, rounds.reference))
            name = label.replace(" 00", "").replace(" -> ", " to ")
            unit = "ms" if rounds.lower_is_better else "GB/s"
            noise = f"+-{rounds.ratio()[1]:.3f} in {len(rounds.ours)} rounds"
            noise += "" if rounds.is_clear_of(TARGET) else ", undecided"
            yield Row(name, own, base, unit, TARGET, rounds.lower_is_better, noise=noise)


def main(xferbench: str, baseline: str, seconds: float) -> int:
    keep_to_first_node()
    end = time.monotonic() + seconds
    comparisons = [
        Comparison([xferbench, *arguments, "--num-gpu-devices", "1", "--json", "-"], [baseline, name])
        for name, arguments in COMMANDS.items()
    ]
    for comparison in comparisons * FEWEST_ROUNDS:
        comparison.run_round()
    while time.monotonic() < end and (undecided := [one for one in comparisons if not one.is_decided()]):
        min(undecided, key=lambda one: one.seconds).run_round()
    return report(row for comparison in comparisons for row in comparison.rows())


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], sys.argv[2], float(sys.argv[3]) if len(sys.argv) > 3 else DEFAULT_SECONDS))
