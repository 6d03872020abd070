#!/usr/bin/env python3
"""Hold `scatter` and `hostmem` against plain CUDA in one run: copies_ratios.py XFERBENCH BASELINE [ROUNDS]

BASELINE is the program built from copies_baseline.cu. The two take turns for five rounds, on the CPUs of
NUMA node 0. Many rows are limited by one CPU core, which a neighbour can only slow down, so each program's
best round is compared. Exits 1 if a ratio misses its target.
"""

import json
import os
import sys
from typing import Any

from measuring import Row, output, report

TARGET = 0.97
PRESETS = {"scatter": ["--piece-sizes", "4K,32K,256K"], "hostmem": ["--num-cpu-devices", "1"]}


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


def our_figures(xferbench: str, preset: str) -> dict[str, float]:
    """By label. A test that this machine cannot run has none."""
    run = json.loads(output([xferbench, preset, "--num-gpu-devices", "1", "--json", "-", *PRESETS[preset]]))
    return {test["label"]: figure_of(test) for test in run["tests"] if test["status"] != "skipped"}


def main(xferbench: str, baseline: str, round_count: int) -> int:
    keep_to_first_node()
    rounds: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for _ in range(round_count):
        for preset in PRESETS:
            ours = our_figures(xferbench, preset)
            for line in output([baseline, preset]).splitlines():
                label, value, unit = line.split(",")
                if label in ours:
                    rounds.setdefault((label, unit), []).append((ours[label], float(value)))
                else:
                    print(f"Skipped: {preset} has no figure for {label} on this machine.")

    rows = []
    for (label, unit), pairs in rounds.items():
        best = min if unit == "ms" else max
        own, base = (best(column) for column in zip(*pairs, strict=True))
        name = label.replace(" 00", "").replace(" -> ", " to ")
        rows.append(Row(name, own, base, unit, TARGET, lower_is_better=unit == "ms"))
    return report(rows)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], sys.argv[2], int(sys.argv[3]) if len(sys.argv) > 3 else 5))
