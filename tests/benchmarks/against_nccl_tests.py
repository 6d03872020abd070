#!/usr/bin/env python3
"""Holds xferbench against nccl-tests on one GPU: against_nccl_tests.py XFERBENCH NCCL_TESTS_BUILD [ROUNDS]

NCCL_TESTS_BUILD holds all_reduce_perf and the others, built with MPI=1. Open MPI starts two ranks of each
program. They share the first GPU, and talk over the loopback interface. Both programs must find the same
NCCL, so put it on the library path. Exits 1 if a figure differs by more than the noise.

nccl-tests starts its clock before the ranks have met on the GPU, and divides that wait among its 20 calls.
Ranks that share a GPU take turns on it, so here the wait is milliseconds. xferbench leaves it out, and is
held against what each further call costs in nccl-tests. The figure for 20 calls is shown too.
"""

import statistics
import sys
from collections import defaultdict
from pathlib import Path

from measuring import output

COLLECTIVES = ["all_reduce", "all_gather", "reduce_scatter", "alltoall", "broadcast"]
FIRST, LAST, FACTOR = "64K", "16M", "256"
USUAL_CALLS, MORE_CALLS = 20, 60

# By collective, size and placement, the microseconds of each round.
Times = dict[tuple[str, int, str], list[float]]


def on_two_ranks(command: list[str]) -> str:
    def rank(number: int) -> list[str]:
        variables = [f"NCCL_HOSTID=host{number}", "NCCL_SOCKET_IFNAME=lo", "NCCL_IB_DISABLE=1"]
        return ["-np", "1", "env", *variables, "NCCL_TESTS_DEVICE=0", "NUM_GPU_DEVICES=1", *command]

    launcher = ["mpirun", "--bind-to", "none", "--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
    return output([*launcher, "--mca", "oob_tcp_if_include", "lo", *rank(0), ":", *rank(1)])


def add_tables(times: Times, text: str, collectives: list[str]) -> None:
    """One reader serves both programs, which also proves that their tables are alike."""
    for name, table in zip(collectives, text.split("out-of-place")[1:], strict=True):
        if "Out of bounds values : 0 OK" not in table:
            sys.exit(f"not validated:\n{table}")
        for row in (line.split() for line in table.splitlines()):
            if not row or not row[0].isdigit():
                continue
            times[name, int(row[0]), "out"].append(float(row[5]))
            if name != "alltoall":
                times[name, int(row[0]), "in"].append(float(row[9]))


def span(values: list[float]) -> float:
    return max(values) - min(values)


def add_their_round(times: Times, build: str, calls: int) -> None:
    for name in COLLECTIVES:
        command = [str(Path(build) / f"{name}_perf"), "-b", FIRST, "-e", LAST, "-f", FACTOR, "-n", str(calls)]
        add_tables(times, on_two_ranks(command), [name])


def time_of_further_call(usual: float, more: float) -> float:
    return (more * MORE_CALLS - usual * USUAL_CALLS) / (MORE_CALLS - USUAL_CALLS)


def main(xferbench: str, build: str, rounds: str = "5") -> int:
    ours: Times = defaultdict(list)
    usual: Times = defaultdict(list)
    more: Times = defaultdict(list)
    sizes = ["--first-size", FIRST, "--last-size", LAST, "--size-factor", FACTOR]
    for _ in range(int(rounds)):
        command = [xferbench, "collectives", "--nccl-tests", "--num-iterations", "2", "--num-warmups", "1"]
        add_tables(ours, on_two_ranks([*command, *sizes]), COLLECTIVES)
        add_their_round(usual, build, USUAL_CALLS)
        add_their_round(more, build, MORE_CALLS)

    # A time that is too short is as wrong as one that is too long. Noise is the two ranges together.
    print(f"{'microseconds':28} {'ours':>8} {'20 calls':>8} {'further':>8} {'noise':>8}")
    differing = 0
    for key in usual:
        further = list(map(time_of_further_call, usual[key], more[key]))
        medians = [statistics.median(times) for times in (ours[key], usual[key], further)]
        noise = span(ours[key]) + span(further)
        differs = abs(medians[0] - medians[2]) > noise
        differing += differs
        figures = " ".join(f"{figure:8.1f}" for figure in (*medians, noise))
        print(f"{' '.join(map(str, key)):28} {figures}{' DIFFERS' if differs else ''}")
    print(f"{len(usual) - differing} of {len(usual)} figures agree within the noise")
    return 1 if differing or not usual else 0


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
