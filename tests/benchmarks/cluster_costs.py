#!/usr/bin/env python3
"""Holds the costs of many hosts against their targets: cluster_costs.py XFERBENCH NICP2P_TABLE EMULATED

It needs 2 GB of memory and 500 MB in the temporary folder. Exits 1 if a row misses its target.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import Row, number_after, output, report, usage_of

HOST = Path(__file__).resolve().parents[2] / "configs/machines/h100-8.json"
MIB_IN_MB = 1e6 / 2**20


def write_cluster(folder: Path, hosts: int) -> str:
    """A machine file of that many hosts, each with eight GPUs and NICs, indented as xferbench saves it."""
    machine = json.loads(HOST.read_text())["topology"][0]
    text = json.dumps(machine | {"hostname": "@", "host_id": "@"}, indent=1)
    path = folder / f"{hosts}.json"
    with path.open("w") as file:
        file.write('{"schema": 1, "topology": [')
        for host in range(hosts):
            file.write(("," if host > 0 else "") + text.replace('"@"', f'"node{host}"'))
        file.write("]}")
    return str(path)


def dry_run_cost(xferbench: str, preset: str, cluster: str) -> tuple[float, float]:
    """CPU seconds and the most MiB resident. Other work only adds time, so the best of three runs counts."""
    usages = [usage_of([xferbench, "dryrun", preset, "--machine", cluster]) for _ in range(3)]
    return min(usage.ru_utime + usage.ru_stime for usage in usages), usages[-1].ru_maxrss / 1024


def growth_rows(name: str, few: tuple[float, float], many: tuple[float, float], factor: int) -> list[Row]:
    """Larger data fits the caches less well, so time may grow a tenth more than the hosts."""
    return [
        Row(f"{name}_time", many[0], factor * few[0], "s", 0.9, True),
        Row(f"{name}_memory", many[1], factor * few[1], "MiB", 0.95, True),
    ]


def healthcheck_rows(xferbench: str, folder: Path) -> list[Row]:
    few, many = (dry_run_cost(xferbench, "healthcheck", write_cluster(folder, n)) for n in (1024, 10240))
    return [
        Row("healthcheck_1024_time", few[0], 3, "s", 1, True),
        Row("healthcheck_1024_memory", few[1], 400 * MIB_IN_MB, "MiB", 1, True),
        *growth_rows("healthcheck_10240", few, many, 10),
    ]


def nicrings_rows(xferbench: str, folder: Path) -> list[Row]:
    few, many = (dry_run_cost(xferbench, "nicrings", write_cluster(folder, hosts)) for hosts in (1024, 4096))
    return growth_rows("nicrings_4096", few, many, 4)


def nicp2p_rows(xferbench: str, nicp2p_table: str, folder: Path) -> list[Row]:
    few, many = (dry_run_cost(xferbench, "nicp2p", write_cluster(folder, hosts)) for hosts in (32, 128))
    sizes = output([nicp2p_table, write_cluster(folder, 512)])
    grown_mib, text_mib = number_after("grown", sizes), number_after("text", sizes)
    return [
        # A dry run lists each pair, so its time follows the pairs. Its memory must follow the hosts.
        Row("nicp2p_dry_128_time", many[0], 16 * few[0], "s", 0.67, True),
        Row("nicp2p_dry_128_memory", many[1], 4 * few[1], "MiB", 1, True),
        Row("nicp2p_512_memory_to_table", grown_mib, text_mib, "MiB", 1, True),
    ]


def write_small_host(folder: Path) -> str:
    """One GPU and one NIC, since every emulated device of every rank has threads of its own."""
    machine = json.loads(HOST.read_text())["topology"][0]
    gpu = machine["gpus"][0]
    gpu |= {"links": gpu["links"][:1], "nearest_nics": [0]}
    machine |= {"gpus": [gpu], "nics": machine["nics"][:1]}
    path = folder / "small.json"
    path.write_text(json.dumps({"schema": 1, "topology": [machine]}))
    return str(path)


def traffic_of(emulated: str, preset: str, folder: Path, ranks: int) -> tuple[list[dict[str, int]], int]:
    """Runs a preset over sockets. Returns the counts of each rank, and the number of tests."""
    counts, result = folder / "traffic.json", folder / "run.json"
    command = [emulated, "--machine", write_small_host(folder), "--ranks", str(ranks), "--join", "sockets"]
    command += ["--traffic", str(counts), preset, "--timeout", "600", "--json", str(result)]
    environment = os.environ | {"XFERBENCH_TEST_SHRINK": "1"}
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment)
    return json.loads(counts.read_text()), len(json.loads(result.read_text())["tests"])


def traffic_per_test(emulated: str, folder: Path, ranks: int) -> tuple[float, float, float]:
    """In a healthcheck: rank 0's kB, and the kB and messages of the last rank."""
    (first, *_, last), tests = traffic_of(emulated, "healthcheck", folder, ranks)
    kb = 1000 * tests
    return first["exchanged_bytes"] / kb, last["exchanged_bytes"] / kb, last["messages"] / tests


def exchange_rows(emulated: str, folder: Path) -> list[Row]:
    """Rank 0's traffic may follow the other ranks. Theirs must not grow, but for the tree's broadcasts."""
    few, many = (traffic_per_test(emulated, folder, ranks) for ranks in (16, 64))
    return [
        Row("exchange_64_rank_0_bytes", many[0], 63 / 15 * few[0], "kB", 0.9, True),
        Row("exchange_64_other_rank_bytes", many[1], few[1], "kB", 0.9, True),
        Row("exchange_64_other_rank_messages", many[2], few[2], "", 0.9, True),
    ]


def share_rows(emulated: str, preset: str, folder: Path) -> list[Row]:
    """In a whole run, the work of a rank other than 0 must follow its partners, and not the pairs."""
    few, many = (traffic_of(emulated, preset, folder, ranks)[0][-1] for ranks in (16, 64))
    few_kb, many_kb = few["exchanged_bytes"] / 1000, many["exchanged_bytes"] / 1000
    return [
        Row(f"{preset}_64_other_rank_entries", many["entries"], 63 / 15 * few["entries"], "", 1, True),
        Row(f"{preset}_64_other_rank_bytes", many_kb, 63 / 15 * few_kb, "kB", 0.9, True),
    ]


def main(xferbench: str, nicp2p_table: str, emulated: str) -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = healthcheck_rows(xferbench, folder) + nicrings_rows(xferbench, folder)
        rows += nicp2p_rows(xferbench, nicp2p_table, folder) + exchange_rows(emulated, folder)
        return report(rows + share_rows(emulated, "nicp2p", folder) + share_rows(emulated, "nica2a", folder))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
