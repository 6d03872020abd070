"""Runs xferbench for the benchmarks, and prints their rows."""

import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any


@dataclass
class Row:
    name: str
    ours: float
    reference: float
    unit: str
    target: float | None  # None for a row that is only shown
    lower_is_better: bool = False
    profile: str = ""  # shown if the row is short
    noise: str = ""  # of the ratio, where it is known

    def ratio(self) -> float:
        """Higher is better in every row."""
        return self.reference / self.ours if self.lower_is_better else self.ours / self.reference

    def is_short(self) -> bool:
        return self.target is not None and self.ratio() < self.target


def output(command: list[str]) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def number_after(pattern: str, text: str) -> float:
    match = re.search(pattern + r"\s+([0-9.]+)", text)
    if not match:
        sys.exit(f"no figure after {pattern} in:\n{text}")
    return float(match[1])


def in_turns(
    name: str, unit: str, ours: Callable[[], float], theirs: Callable[[], float], rounds: int = 5
) -> Row:
    """Medians of the rounds. The target is the peer's figure, less its own spread from run to run."""
    our_figures, their_figures = zip(*[(ours(), theirs()) for _ in range(rounds)], strict=True)
    typical = statistics.median(their_figures)
    spread = (max(their_figures) - min(their_figures)) / typical
    return Row(name, statistics.median(our_figures), typical, unit, 1 - spread, lower_is_better=unit == "ns")


def usage_of(command: list[str]) -> resource.struct_rusage:
    """Runs a process whose output is of no interest."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(command)}")
    return usage


def cost(command: list[str], rounds: int = 3) -> tuple[float, float]:
    """Of a whole process: the median seconds, and the most MiB resident."""
    seconds, resident = [], []
    for _ in range(rounds):
        began = time.perf_counter()
        usage = usage_of(command)
        seconds.append(time.perf_counter() - began)
        resident.append(usage.ru_maxrss / 1024)
    return statistics.median(seconds), max(resident)


def run_line(xferbench: str, size: str, line: str, *flags: str) -> dict[str, Any]:
    run = json.loads(output([xferbench, "cmdline", size, line, "--json", "-", *flags]))
    test: dict[str, Any] = run["tests"][0]
    if any(transfer["validation"] != "pass" for transfer in test["transfers"]):
        sys.exit(f"not validated: {line}")
    return test


def figure(xferbench: str, size: str, line: str, *flags: str) -> float:
    """GB/s, or for a ping-pong the microseconds of a round trip."""
    test = run_line(xferbench, size, line, *flags)
    return float(test["pingpongs"][0]["round_trip_us"] if "+" in line else test["transfers"][0]["gbps"])


def figures_in_turns(xferbench: str, size: str, lines: list[str], rounds: int = 3) -> list[float]:
    """The median GB/s of each line, from one process that runs all of them several times over."""
    with tempfile.NamedTemporaryFile("w", suffix=".cfg") as config:
        print(*lines * rounds, sep="\n", file=config, flush=True)
        tests = json.loads(output([xferbench, config.name, size, "--json", "-"]))["tests"]
    transfers = [test["transfers"][0] for test in tests]
    if any(transfer["validation"] != "pass" for transfer in transfers):
        sys.exit(f"not validated: {lines}")
    rates = [transfer["gbps"] for transfer in transfers]
    return [statistics.median(rates[first :: len(lines)]) for first in range(len(lines))]


def traffic_rows(
    xferbench: str, size: str, memory: str, executor: str, shapes: list[tuple[int, int]], target: float
) -> list[Row]:
    """Against a copy. Each of a shape's sources and destinations adds its bytes to the memory's traffic.
    The plain read and write come first, to show the limit of each direction."""
    all_shapes = [(1, 1), (1, 0), (0, 1), *shapes]
    lines = [
        f"1 0 {memory * reads or 'N'}->{executor}->{memory * writes or 'N'}" for reads, writes in all_shapes
    ]
    copy, *rates = figures_in_turns(xferbench, size, lines)
    return [
        Row(
            f"{executor}_traffic_{reads}_into_{writes}",
            (reads + writes) * rate,
            2 * copy,
            "GB/s",
            target if (reads, writes) in shapes else None,
        )
        for (reads, writes), rate in zip(all_shapes[1:], rates, strict=True)
    ]


def repeated_warm_copies(xferbench: str, size: str) -> float:
    """The GB/s of what nvbandwidth does by default: 16 DMA copies in a row from the host to the GPU."""
    return figure(xferbench, size, "1 1 C0->D0->G0", "--cache", "warm", "--num-subiterations", "16")


def report(rows: Iterable[Row]) -> int:
    """Prints each row as it comes. Returns the exit status: 1 if a row misses its target."""
    print(f"{'figure':32} {'ours':>9} {'baseline':>9} unit  ratio target")
    judged = reached = 0
    for row in rows:
        figures = f"{row.ours:9.3f} {row.reference:9.3f} {row.unit:4}"
        target = "-" if row.target is None else f"{row.target:.2f}"
        verdict = f" SHORT {row.profile}".rstrip() if row.is_short() else ""
        noise = f" {row.noise}".rstrip()
        print(f"{row.name:32} {figures} {row.ratio():6.3f} {target:>6}{noise}{verdict}", flush=True)
        judged += row.target is not None
        reached += row.target is not None and not row.is_short()
    print(f"{reached} of {judged} figures reach their target")
    return 0 if judged and reached == judged else 1
