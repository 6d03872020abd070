#!/usr/bin/env python3
"""Holds the memory traffic of the CPU's sums against that of its copy: cpu_sums.py XFERBENCH

All cores take part, since fewer are limited by how many loads a core can have in flight, and not by the
memory. Exits 1 if a row misses its target.
"""

import sys

from measuring import report, traffic_rows

SOURCES_AND_DESTINATIONS = [(2, 1), (3, 1), (4, 1), (8, 1), (1, 2), (1, 4), (1, 8), (3, 5)]

if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(report(traffic_rows(sys.argv[1], "256M", "H0", "C0", SOURCES_AND_DESTINATIONS, 0.95)))
