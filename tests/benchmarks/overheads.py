#!/usr/bin/env python3
"""Holds xferbench against itself on one GPU: overheads.py XFERBENCH CUDA_START

Awkward transfers against the plain copy, and the costs of checking, starting, searching and growing.
Exits 1 if a row misses its target.
"""

import statistics
import sys
from dataclasses import replace

from measuring import Row, cost, figure, in_turns, report, run_line

COPY = "1 0 G0->G0->G0"


def bandwidth_rows(xferbench: str) -> list[Row]:
    copies = [figure(xferbench, "1G", COPY) for _ in range(10)]
    plain = statistics.median(copies)
    checked_last = figure(xferbench, "1G", COPY, "--always-validate", "0")
    tiny = run_line(xferbench, "4K", "1 1 G0->G0->G0")["transfers"][0]
    return [
        # Twice the memory traffic of a copy for each byte counted.
        Row("sum_2_into_2_traffic", 2 * figure(xferbench, "1G", "1 0 G0G0->G0->G0G0"), plain, "GB/s", 0.90),
        Row("odd_size", figure(xferbench, "1000000004", COPY), plain, "GB/s", 0.90),
        Row("byte_offset_4", figure(xferbench, "1G", COPY, "--byte-offset", "4"), plain, "GB/s", 0.90),
        Row("slowest_of_ten_to_fastest", min(copies), max(copies), "GB/s", 0.99),
        Row("checking_every_iteration", min(plain, checked_last), max(plain, checked_last), "GB/s", 0.98),
        host_checking_row(xferbench, "checking_in_host_memory", "1 1 G0->D0->C0"),
        host_checking_row(xferbench, "checking_a_kernel_in_host_memory", "1 32 G0->G0->C0"),
        short_relay_row(xferbench),
        Row("copy_4K_against_limit", 1000 * statistics.mean(tiny["samples_ms"]), 4, "us", 1, True),
    ]


def host_checking_row(xferbench: str, name: str, line: str) -> Row:
    """Here CPUs poison and check the destination, which some hosts make the next copy pay for."""

    def to_host(validation: str) -> float:
        return figure(xferbench, "256M", line, "--always-validate", validation)

    row = in_turns(name, "GB/s", lambda: to_host("1"), lambda: to_host("0"))
    return replace(row, target=0.98)


def short_relay_row(xferbench: str) -> Row:
    """The link runs one way only while the first bytes in flight arrive and the last leave."""

    def relay(size: str) -> float:
        return figure(xferbench, size, "1 132 C0->G0->C0")

    row = in_turns("relay_of_16M_against_256M", "GB/s", lambda: relay("16M"), lambda: relay("256M"))
    return replace(row, target=0.93)


def cost_rows(xferbench: str, cuda_start: str) -> list[Row]:
    def line_cost(size: str, line: str, rounds: int = 3) -> tuple[float, float]:
        return cost([xferbench, "cmdline", size, line], rounds)

    def many(count: int) -> tuple[float, float]:
        return line_cost("64K", f"{count} 1" + " (G0 G0 G0)" * count, 1)

    start_s, _ = cost([cuda_start], 5)
    fixed_s, fixed_mib = line_cost("1G", "1 132 G0->G0->G0", 5)
    search_s, _ = line_cost("1G", COPY)
    large_s, large_mib = line_cost("16G", "1 132 G0->G0->G0", 1)
    (few_s, few_mib), (many_s, many_mib) = many(100), many(1000)
    _, pinned_mib = line_cost("1G", "1 1 C0->D0->G0", 1)
    return [
        Row("process_against_start_plus_0.15", fixed_s, start_s + 0.15, "s", 1, True),
        Row("search_against_fixed_plus_0.3", search_s, fixed_s + 0.3, "s", 1, True),
        Row("host_memory_16G_against_1G", large_mib, fixed_mib, "MiB", 0.98, True),
        Row("host_memory_beside_1G_pinned", pinned_mib - 1024, fixed_mib, "MiB", 0.90, True),
        Row("time_16G_against_16_times_1G", large_s, 16 * fixed_s, "s", 1, True),
        Row("time_1000_against_10_times_100", many_s, 10 * few_s, "s", 1, True),
        Row("memory_1000_against_10_times_100", many_mib, 10 * few_mib, "MiB", 1, True),
    ]


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(report(bandwidth_rows(sys.argv[1]) + cost_rows(sys.argv[1], sys.argv[2])))
