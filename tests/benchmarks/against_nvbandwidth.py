#!/usr/bin/env python3
"""Holds xferbench against nvbandwidth on one GPU: against_nvbandwidth.py XFERBENCH NVBANDWIDTH

Exits 1 if a row misses its target.
"""

import json
import statistics
import sys
from collections.abc import Iterator
from dataclasses import replace

from measuring import Row, figure, in_turns, number_after, output, repeated_warm_copies, report, run_line

SIZE = "512M"

# nvbandwidth's case, and the same work with the reported transfer first. Its other cases repeat these
# on one GPU.
CASES = {
    "host_to_device_memcpy_ce": "1 1 C0->D0->G0",
    "device_to_host_memcpy_ce": "1 1 G0->D0->C0",
    "host_to_device_bidirectional_memcpy_ce": "2 1 (C0->D0->G0) (G0->D0->C0)",
    "device_to_host_bidirectional_memcpy_ce": "2 1 (G0->D0->C0) (C0->D0->G0)",
    "host_to_device_memcpy_sm": "1 0 C0->G0->G0",
    "device_to_host_memcpy_sm": "1 0 G0->G0->C0",
    "device_local_copy": "1 1 G0->D0->G0",
}


def their_figure(nvbandwidth: str, case: str, *flags: str) -> float:
    return number_after(f"SUM {case}", output([nvbandwidth, "--testcase", case, *flags]))


def plain_row(xferbench: str, nvbandwidth: str, case: str, line: str) -> Row:
    name = case.replace("_memcpy", "").replace("bidirectional", "both")
    return in_turns(
        name, "GB/s", lambda: figure(xferbench, SIZE, line), lambda: their_figure(nvbandwidth, case)
    )


def warm_row(xferbench: str, nvbandwidth: str, mib: int) -> Row:
    """nvbandwidth takes no size below 1M, so shapes.py has those rows."""
    return in_turns(
        f"host_to_device_ce_warm_{mib}M",
        "GB/s",
        lambda: repeated_warm_copies(xferbench, f"{mib}M"),
        lambda: their_figure(nvbandwidth, "host_to_device_memcpy_ce", "--bufferSize", str(mib)),
    )


def two_way_kernel_rows(xferbench: str, nvbandwidth: str) -> list[Row]:
    """nvbandwidth's one kernel reads and writes host memory in lockstep, as C0->G0->C0 does. By default
    it moves each address 16 times running, so that the host's caches serve it. xferbench moves each
    once, and is held against the same. Of two transfers, the slower one is held against it."""
    case = "host_to_device_bidirectional_memcpy_sm"

    def once() -> float:
        return their_figure(nvbandwidth, case, "--loopCount", "1")

    def slower_of_two() -> float:
        test = run_line(xferbench, SIZE, "2 0 (C0->G0->G0) (G0->G0->C0)")
        return float(min(transfer["gbps"] for transfer in test["transfers"]))

    lockstep = in_turns("both_sm", "GB/s", lambda: figure(xferbench, SIZE, "1 0 C0->G0->C0"), once)
    repeating = statistics.median(their_figure(nvbandwidth, case) for _ in range(3))
    return [
        lockstep,
        replace(lockstep, name="both_sm_against_16_repeats", reference=repeating, target=None),
        in_turns("both_sm_as_two_transfers", "GB/s", slower_of_two, once),
    ]


def latency_row(xferbench: str, nvbandwidth: str) -> Row:
    def host_load_ns() -> float:
        run = json.loads(output([xferbench, "mem_latency", "2M", "--json", "-"]))
        probes = [probe for test in run["tests"] for probe in test["probes"]]
        return float(next(p["load_ns"] for p in probes if (p["exe"], p["memory"]) == (["G0"], "C0")))

    return in_turns(
        "host_latency_sm", "ns", host_load_ns, lambda: their_figure(nvbandwidth, "host_device_latency_sm")
    )


def main(xferbench: str, nvbandwidth: str) -> int:
    def rows() -> Iterator[Row]:
        yield from (warm_row(xferbench, nvbandwidth, mib) for mib in (1, 8, 64))
        yield from two_way_kernel_rows(xferbench, nvbandwidth)
        yield from (plain_row(xferbench, nvbandwidth, *case) for case in CASES.items())
        yield latency_row(xferbench, nvbandwidth)

    return report(rows())


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
