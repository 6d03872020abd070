#!/usr/bin/env python3
"""Holds other counts, operands and sizes against the tuned ones: shapes.py XFERBENCH REPEATED_COPIES

Exits 1 if a row misses its target.
"""

import sys

from measuring import Row, figures_in_turns, in_turns, output, repeated_warm_copies, report, traffic_rows

BLOCK_COUNTS = [133, 170, 200, 264, 400, 528, 1000, 2048, 4096, 10000]
SUMS = [(sources, 1) for sources in range(2, 9)]
BROADCASTS = [(1, destinations) for destinations in range(2, 9)]
MIXED = [(2, 2), (4, 2), (8, 2), (2, 4), (4, 4), (2, 8), (4, 8), (8, 8)]


def block_count_rows(xferbench: str, size: str, name: str = "copy", route: str = "G0->G0->G0") -> list[Row]:
    tuned, *rates = figures_in_turns(xferbench, size, [f"1 {n} {route}" for n in [132, *BLOCK_COUNTS]])
    return [
        Row(f"{name}_{size}_blocks_{count}", rate, tuned, "GB/s", 0.98)
        for count, rate in zip(BLOCK_COUNTS, rates, strict=True)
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
        + block_count_rows(xferbench, "1G", "read", "G0->G0->N")
        + block_count_rows(xferbench, "1G", "sum_of_4", "G0G0G0G0->G0->G0")
        + traffic_rows(xferbench, "1G", "G0", "G0", SUMS + BROADCASTS + MIXED, 0.97)
        + [small_copy_row(xferbench, repeated_copies, kib) for kib in (4, 32, 256)]
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
