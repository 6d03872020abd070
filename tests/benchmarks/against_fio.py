#!/usr/bin/env python3
"""Holds storage transfers against fio, and GPU against host: against_fio.py XFERBENCH FOLDER [MIB [ROUNDS]]

Both programs take turns on one file, which this script makes in FOLDER and removes. Exits 1 if a row misses
its target.
"""

import json
import os
import statistics
import sys
import tempfile
from dataclasses import dataclass

from measuring import Row, figure, output, report

KIB = 2**10
MIB = 2**20
GUARD_BYTES = 4 * KIB  # xferbench writes as much before and after its data


@dataclass
class Load:
    writes: bool
    size: int
    request: int
    depth: int

    def name(self) -> str:
        return f"{'write' if self.writes else 'read'}_{self.request // KIB}K_depth_{self.depth}"

    def line(self, executor: str, memory: str) -> str:
        route = f"{memory}->{executor}->S0" if self.writes else f"S0->{executor}->{memory}"
        return f"1 {self.depth} {route}"

    def flags(self, file: str) -> list[str]:
        return [
            f"--tb-storage-paths={file}",
            "--tb-storage-allow-overwrite",
            f"--storage-request-bytes={self.request}",
            "--num-warmups=1",
            "--num-iterations=2",
        ]


def fio_figure(file: str, load: Load) -> float:
    direction = "write" if load.writes else "read"
    options = {
        "name": "peer",
        "filename": file.replace(":", r"\:"),
        "rw": direction,
        "offset": GUARD_BYTES if load.writes else 0,
        "size": load.size,
        "bs": load.request,
        "iodepth": load.depth,
        "ioengine": "io_uring",
        "direct": 1,
        "end_fsync": int(load.writes),
        "loops": 2,
        "output-format": "json",
    }
    job = json.loads(output(["fio", *(f"--{key}={value}" for key, value in options.items())]))["jobs"][0]
    return float(job[direction]["bw_bytes"]) / 1e9


def fio_row(xferbench: str, file: str, load: Load, rounds: int) -> Row:
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(figure(xferbench, str(load.size), load.line("C0", "H0"), *load.flags(file)))
        theirs.append(fio_figure(file, load))
    return Row("fio_" + load.name(), statistics.median(ours), statistics.median(theirs), "GB/s", 0.97)


def staged_row(xferbench: str, file: str, load: Load, rounds: int) -> Row:
    with tempfile.NamedTemporaryFile("w", suffix=".cfg") as config:
        config.write(f"{load.line('F0', 'G0')}\n{load.line('C0', 'C0')}\n" * rounds)
        config.flush()
        command = [xferbench, config.name, str(load.size), "--storage-gpu-path=staged", "--json", "-"]
        transfers = [test["transfers"][0] for test in json.loads(output(command + load.flags(file)))["tests"]]
    if any(transfer["validation"] != "pass" for transfer in transfers):
        sys.exit(f"not validated: staged {load.name()}")
    staged, host = (statistics.median(one["gbps"] for one in transfers[first::2]) for first in (0, 1))
    return Row("staged_" + load.name(), staged, host, "GB/s", 0.95)


def main(xferbench: str, folder: str, mib: str = "1024", rounds: str = "5") -> int:
    size = int(mib) * MIB
    large = [Load(writes, size, MIB, 16) for writes in (False, True)]
    small = [Load(writes, size // 8, 4 * KIB, 32) for writes in (False, True)]
    has_gpu = json.loads(output([xferbench, "topology", "--json", "-"]))["topology"][0]["gpus"]
    with tempfile.NamedTemporaryFile(dir=folder) as file:
        for _ in range(int(mib) + 1):
            file.write(os.urandom(MIB))
        file.flush()
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        rows = [fio_row(xferbench, file.name, load, int(rounds)) for load in large + small]
        rows += [staged_row(xferbench, file.name, load, int(rounds)) for load in large if has_gpu]
    if not has_gpu:
        print("Skipped: the staged rows need a GPU.")
    return report(rows)


if __name__ == "__main__":
    if not 3 <= len(sys.argv) <= 5:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
