#!/usr/bin/env python3
"""Holds xferbench's CPU copy against likwid-bench and mbw: against_cpu_peers.py XFERBENCH

They reuse their buffers, so xferbench runs with --cache warm. Exits 1 if a row misses its target.
"""

import os
import sys
from collections.abc import Callable
from dataclasses import replace

from measuring import Row, figure, in_turns, number_after, output, report

MIB = 256
ROUNDS = 15  # single rounds on a shared host vary by over 10%


def peer_row(name: str, xferbench: str, threads: int, theirs: Callable[[], float]) -> Row:
    def ours() -> float:
        return figure(xferbench, f"{MIB}M", f"1 {threads} H0->C0->H0", "--cache", "warm")

    return replace(in_turns(f"{name}_threads_{threads}", "GB/s", ours, theirs, ROUNDS), target=1.0)


def likwid_row(xferbench: str, threads: int) -> Row:
    def streaming_copy() -> float:
        # Its size and its rate count source and destination both.
        group = f"N:{2 * MIB * 2**20}B:{threads}"
        text = output(["likwid-bench", "-t", "copy_mem_avx", "-i", "20", "-w", group])
        return number_after("MByte/s:", text) / 2000

    return peer_row("likwid", xferbench, threads, streaming_copy)


def mbw_row(xferbench: str) -> Row:
    def best_copy() -> float:
        # Its third method copies one block over and over.
        texts = [output(["mbw", "-q", "-n", "5", method, str(MIB)]) for method in ("-t0", "-t1")]
        return max(number_after("AVG.*Copy:", text) for text in texts) * 2**20 / 1e9

    return peer_row("mbw", xferbench, 1, best_copy)


def main(xferbench: str) -> int:
    counts = sorted({1, len(os.sched_getaffinity(0))})
    return report([*(likwid_row(xferbench, threads) for threads in counts), mbw_row(xferbench)])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1]))
