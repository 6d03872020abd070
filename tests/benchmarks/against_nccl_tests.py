#!/usr/bin/env python3
"""Holds xferbench against nccl-tests on one GPU: against_nccl_tests.py XFERBENCH NCCL_TESTS_BUILD [ROUNDS]

NCCL_TESTS_BUILD holds all_reduce_perf and the others, built with MPI=1. Open MPI starts two ranks of each
program. They share the first GPU, and talk over the loopback interface. Both programs must find the same
NCCL, so put it on the library path. Exits 1 if a figure differs by more than the noise.

Two processes would take turns on one GPU, and every figure would be a number of its time slices. So this
starts CUDA's Multi-Process Service for the run, under which their kernels run side by side.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measuring import output

COLLECTIVES = ["all_reduce", "all_gather", "reduce_scatter", "alltoall", "broadcast"]
FIRST, LAST, FACTOR = "64K", "16M", "256"
MPS = "nvidia-cuda-mps-control"

# By collective, size and placement, the microseconds of each round.
Times = dict[tuple[str, int, str], list[float]]


@contextmanager
def multi_process_service() -> Iterator[None]:
    """It has a folder of its own, so only this script's processes find it."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(CUDA_MPS_PIPE_DIRECTORY=folder, CUDA_MPS_LOG_DIRECTORY=folder)
        subprocess.run([MPS, "-d"], check=True)
        try:
            yield
        finally:
            subprocess.run([MPS], input=b"quit\n", check=True)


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


def main(xferbench: str, build: str, rounds: str = "5") -> int:
    ours: Times = defaultdict(list)
    theirs: Times = defaultdict(list)
    sizes = ["--first-size", FIRST, "--last-size", LAST, "--size-factor", FACTOR]
    with multi_process_service():
        for _ in range(int(rounds)):
            command = [
                xferbench,
                "collectives",
                "--nccl-tests",
                "--num-iterations",
                "2",
                "--num-warmups",
                "1",
            ]
            add_tables(ours, on_two_ranks([*command, *sizes]), COLLECTIVES)
            for name in COLLECTIVES:
                command = [str(Path(build) / f"{name}_perf"), "-b", FIRST, "-e", LAST, "-f", FACTOR]
                add_tables(theirs, on_two_ranks(command), [name])

    # A time that is too short is as wrong as one that is too long. Noise is the two ranges together.
    print(f"{'microseconds':28} {'ours':>8} {'theirs':>8} {'noise':>8}")
    differing = 0
    for key in theirs:
        medians = [statistics.median(times[key]) for times in (ours, theirs)]
        noise = span(ours[key]) + span(theirs[key])
        differs = abs(medians[0] - medians[1]) > noise
        differing += differs
        figures = " ".join(f"{figure:8.1f}" for figure in (*medians, noise))
        print(f"{' '.join(map(str, key)):28} {figures}{' DIFFERS' if differs else ''}")
    print(f"{len(theirs) - differing} of {len(theirs)} figures agree within the noise")
    return 1 if differing or not theirs else 0


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
