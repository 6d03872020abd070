#!/usr/bin/env python3
"""Holds the wall time of every command against its floor.

The floor of a run is its timed work plus the start of the runtime. The floor of a command that reads
files is one pass over them by a JSON parser. No command should take over twice its floor, or grow faster
than its input. A run that misses its target is shown with the seconds of its steps. Exits 1 if any row does.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from cluster_costs import write_cluster
from measuring import Row, cost, output, report

MACHINE = str(Path(__file__).resolve().parents[2] / "configs/machines/h100-8.json")
HALF = 0.5  # the ratio of the floor to twice the floor
SCALES = ["small", "usual", "tenfold"]
SIZES = ["1M", "256M", "2560M"]
# Sweeps have no end of their own, and a burn-in's time is an argument.
ENDS = {"sweep": ["--sweep-test-limit", "5"], "rsweep": ["--sweep-test-limit", "5"]}
# Presets whose usual size is another. That of `mem_latency` is a list.
OWN_SIZES = {
    "atomics": ["64K", "1M", "10M"],
    "hostmem": ["1M", "64M", "640M"],
    "mem_latency": ["1M", "", "2560M"],
    "scatter": ["1M", "128M", "1280M"],
}
WITHOUT_TIMED_WORK = {"burnin", "selftest"}
FILE_TURNS = 9


def timed_seconds(run: dict[str, Any]) -> float:
    def of_test(test: dict[str, Any]) -> float:
        passes = int(test.get("settings", {}).get("NUM_SUBITERATIONS", 1))
        return float(passes * sum(test.get("wall_samples_ms", [])) / 1000)

    return sum(of_test(test) for test in run["tests"])


def profile_in(log: str) -> str:
    """The seconds of each step over all tests, the longest first."""
    seconds: defaultdict[str, float] = defaultdict(float)
    for steps in re.findall(r"Milliseconds by step(:.*)", log):
        for step, ms in re.findall(r"[:,] ([a-z ]+) ([0-9.]+)", steps):
            seconds[step] += float(ms) / 1000
    longest = sorted(seconds.items(), key=lambda item: -item[1])
    return ", ".join(f"{step} {taken:.2f}" for step, taken in longest if taken >= 0.01)


def saved_run(command: list[str], folder: Path) -> tuple[float, float, str] | None:
    """The wall seconds, the timed seconds and the profile. None if this machine cannot run it."""
    result = folder / "run.json"
    began = time.perf_counter()
    process = subprocess.run(
        [*command, "--tb-verbose", "--json", str(result)], cwd=folder, capture_output=True, text=True
    )
    seconds = time.perf_counter() - began
    if process.returncode == 2:
        print(f"Skipped: {' '.join(command[1:])}: {process.stderr.strip().splitlines()[-1][:120]}")
        return None
    if process.returncode not in (0, 1):
        sys.exit(f"failed: {' '.join(command)}")
    return seconds, timed_seconds(json.loads(result.read_text())), profile_in(process.stderr)


def preset_rows(options: argparse.Namespace, start_s: float, folder: Path) -> Iterator[Row]:
    listed = re.findall(r"^ (\S+) +\|", output([options.xferbench, "presets"]), re.MULTILINE)
    for preset in options.presets or [name for name in listed if name not in WITHOUT_TIMED_WORK]:
        usage = output([options.xferbench, preset, "--help"]).splitlines()[0]
        sizes = [OWN_SIZES.get(preset, SIZES)[SCALES.index(scale)] for scale in options.scales]
        for size in sizes if "[SIZE]" in usage else [""] * ("usual" in options.scales):
            command = [options.xferbench, preset, *([size] if size else []), *ENDS.get(preset, [])]
            if ran := saved_run(command, folder):
                yield Row(f"{preset} {size}", ran[0], start_s + ran[1], "s", HALF, True, ran[2])


def timed_run_rows(options: argparse.Namespace, start_s: float, folder: Path) -> Iterator[Row]:
    """A run of two seconds should take them, and spend most of them on the timed work."""
    for size, route in [("200K", "H0 C0 H0"), ("1M", "G0 G0 G0"), ("256M", "G0 G0 G0"), ("256M", "C0 D0 G0")]:
        command = [options.xferbench, "cmdline", size, route, "--num-iterations=-2"]
        if ran := saved_run(command, folder):
            yield Row(f"2 s of {route} {size}", ran[0], 2 + start_s, "s", 0.9, True)
            yield Row("  of which timed", ran[1], 2, "s", HALF, profile=ran[2])


def library_rows(options: argparse.Namespace, start_s: float) -> Iterator[Row]:
    route = "G0->G0->G0" if options.cuda_start else "H0->C0->H0"
    for mib in (1, 256, 2560):
        command = [options.library_run, route, str(mib)]
        yield Row(f"library {mib}M", cost(command)[0], start_s + float(output(command)), "s", HALF, True)


def parse_seconds(files: list[Path]) -> float:
    began = time.perf_counter()
    for file in files:
        json.loads(file.read_bytes())
    return time.perf_counter() - began


def commands_on_files(xferbench: str, tests: int, folder: Path) -> dict[str, tuple[list[str], list[Path]]]:
    """By name: a command on that many tests, and the JSON that it reads or writes."""
    config, plan, run, limits = (folder / f"{tests}.{end}" for end in ("cfg", "plan", "json", "limits"))
    config.write_text("".join(f"1 1 G{i % 8}->G{i % 8}->G{i // 8 % 8}\n" for i in range(10 * tests)))
    dryrun = [xferbench, "dryrun", "--machine", MACHINE, str(config), "--json", str(plan)]
    copies = folder / "copies.cfg"
    copies.write_text("".join(f"-1 (H0 C0 H0 1 {4096 + 4 * i})\n" for i in range(tests)))
    output([xferbench, str(copies), "--brief", "--json", str(run)])
    limits.write_text('{"schema": 1, "limits": [{"name": "any", "checks": {"host_memory": {"gbps": 0.01}}}]}')
    check = folder / "check.json"
    output([xferbench, "healthcheck", "--limits", str(limits), "--brief", "--json", str(check)])
    hosts = [folder / f"{tests}-{host}.json" for host in range(tests // 10)]
    for file in hosts:
        file.write_bytes(check.read_bytes())
    machines = write_cluster(Path(tempfile.mkdtemp(dir=folder)), tests // 10)
    return {
        f"dryrun {10 * tests} lines": (dryrun, [plan]),
        f"dryrun on {tests // 10} hosts": (
            [xferbench, "dryrun", "--machine", machines, "1M", "R0G0->R0G0->R0G1"],
            [Path(machines)],
        ),
        f"report {tests} tests": ([xferbench, "report", str(run)], [run]),
        f"report --html {tests} tests": ([xferbench, "report", str(run), "--html", "-"], [run]),
        f"compare {tests} tests": ([xferbench, "compare", str(run), str(run)], [run, run]),
        f"baseline {len(hosts)} hosts": (
            [xferbench, "baseline", *map(str, hosts), "--output", str(limits)],
            hosts,
        ),
    }


def against_parser(name: str, xferbench: str, command: list[str], files: list[Path]) -> Row:
    """The command takes turns with its floor, so that a change in the host's load meets both."""

    def floor() -> float:
        return cost([xferbench, "--version"], 1)[0] + parse_seconds(files)

    ours, floors = zip(*[(cost(command, 1)[0], floor()) for _ in range(FILE_TURNS)], strict=True)
    return Row(name, statistics.median(ours), statistics.median(floors), "s", HALF, True)


def file_rows(xferbench: str, folder: Path) -> Iterator[Row]:
    small, large = (commands_on_files(xferbench, tests, folder) for tests in (1000, 10000))
    for pair in zip(small.items(), large.items(), strict=True):
        few, many = (against_parser(name, xferbench, command, files) for name, (command, files) in pair)
        yield from (
            few,
            many,
            Row("  against 10 times the smaller", many.ours, 10 * few.ours, "s", 0.9, True),
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("xferbench", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("library_run")
    parser.add_argument("--cuda-start", help="a program that only starts CUDA, on a host with a GPU")
    parser.add_argument("--presets", nargs="+", help="only these")
    parser.add_argument("--scales", nargs="+", choices=SCALES, default=SCALES)
    options = parser.parse_args()
    start_s, _ = cost([options.cuda_start] if options.cuda_start else [options.xferbench, "topology"], 5)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = [preset_rows(options, start_s, folder)]
        if not options.presets:
            rows += [timed_run_rows(options, start_s, folder), library_rows(options, start_s)]
            rows.append(file_rows(options.xferbench, folder))
        return report(chain(*rows))


if __name__ == "__main__":
    sys.exit(main())
