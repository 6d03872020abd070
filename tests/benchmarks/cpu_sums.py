#!/usr/bin/env python3
"""Holds the memory traffic of the CPU's sums against that of its copy: cpu_sums.py XFERBENCH

All cores take part, since fewer are limited by how many loads a core can have in flight, and not by the
memory. Exits 1 if a row misses its target.
"""

import sys
from dataclasses import replace

from measuring import Row, figure, in_turns, report

SOURCES_AND_DESTINATIONS = [(2, 1), (4, 1), (8, 1), (1, 4), (1, 8), (3, 5)]


def traffic(xferbench: str, sources: int, destinations: int) -> float:
    line = f"1 0 {'H0' * sources}->C0->{'H0' * destinations}"
    return (sources + destinations) * figure(xferbench, "256M", line)


def sum_row(xferbench: str, sources: int, destinations: int) -> Row:
    row = in_turns(
        f"cpu_{sources}_sources_into_{destinations}",
        "GB/s",
        lambda: traffic(xferbench, sources, destinations),
        lambda: traffic(xferbench, 1, 1),
    )
    return replace(row, target=0.95)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(report([sum_row(sys.argv[1], *shape) for shape in SOURCES_AND_DESTINATIONS]))
