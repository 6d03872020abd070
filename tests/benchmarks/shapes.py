#!/usr/bin/env python3
"""Holds other counts, operands and sizes against the tuned ones: shapes.py XFERBENCH REPEATED_COPIES

Exits 1 if a row misses its target.
"""

import json
import statistics
import sys
import tempfile

from measuring import Row, in_turns, output, repeated_warm_copies, report

ROUNDS = 3
BLOCK_COUNTS = [133, 170, 200, 264, 400, 528, 1000, 2048, 4096, 10000]
SUMS = [(sources, 1) for sources in range(2, 9)]
BROADCASTS = [(1, destinations) for destinations in range(2, 9)]
MIXED = [(2, 2), (4, 2), (8, 2), (2, 4), (4, 4), (2, 8), (4, 8), (8, 8)]


def figures_in_turns(xferbench: str, size: str, lines: list[str]) -> list[float]:
    """The median GB/s of each line, from one process that runs all of them several times over."""
    with tempfile.NamedTemporaryFile("w", suffix=".cfg") as config:
        print(*lines * ROUNDS, sep="\n", file=config, flush=True)
        tests = json.loads(output([xferbench, config.name, size, "--json", "-"]))["tests"]
    transfers = [test["transfers"][0] for test in tests]
    if any(transfer["validation"] != "pass" for transfer in transfers):
        sys.exit(f"not validated: {lines}")
    rates = [transfer["gbps"] for transfer in transfers]
    return [statistics.median(rates[first :: len(lines)]) for first in range(len(lines))]


def block_count_rows(xferbench: str, size: str) -> list[Row]:
    tuned, *rates = figures_in_turns(xferbench, size, [f"1 {n} G0->G0->G0" for n in [132, *BLOCK_COUNTS]])
    return [
        Row(f"copy_{size}_blocks_{count}", rate, tuned, "GB/s", 0.98)
        for count, rate in zip(BLOCK_COUNTS, rates, strict=True)
    ]


def operand_rows(xferbench: str) -> list[Row]:
    """Each source and each destination adds its bytes to the memory's traffic."""
    shapes = SUMS + BROADCASTS + MIXED
    lines = [
        f"1 0 {'G0' * sources}->G0->{'G0' * destinations}" for sources, destinations in [(1, 1), *shapes]
    ]
    copy, *rates = figures_in_turns(xferbench, "1G", lines)
    return [
        Row(f"traffic_{sources}_into_{destinations}", (sources + destinations) * rate, 2 * copy, "GB/s", 0.97)
        for (sources, destinations), rate in zip(shapes, rates, strict=True)
    ]


def small_copy_row(xferbench: str, repeated_copies: str, kib: int) -> Row:
    return in_turns(
        f"host_to_gpu_warm_{kib}K",
        "GB/s",
        lambda: repeated_warm_copies(xferbench, f"{kib}K"),
        lambda: float(output([repeated_copies, str(kib)])),
    )


def main(xferbench: str, repeated_copies: str) -> int:
    return report(
        block_count_rows(xferbench, "256M")
        + block_count_rows(xferbench, "1G")
        + operand_rows(xferbench)
        + [small_copy_row(xferbench, repeated_copies, kib) for kib in (4, 32, 256)]
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
