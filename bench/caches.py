"""Shows by ncu that the cache check reads from the caches, and not from memory.

Usage: caches.py DRIVER_TEST
"""

import csv
import sys

from kit import Targets, output_of

# The hit rate of each kernel's own cache, of loads alone where ncu tells them apart.
METRICS = {
    "cache_l1": "l1tex__t_sector_pipe_lsu_mem_global_op_ld_hit_rate.pct",
    "cache_l2": "lts__t_sector_op_read_hit_rate.pct",
    "cache_local": "l1tex__t_sector_pipe_lsu_mem_local_op_ld_hit_rate.pct",
    "cache_constant": "idc__request_hit_rate.pct",
}


def main() -> None:
    profile = output_of(
        *("ncu", "--clock-control", "none", "--cache-control", "none", "--csv", "--print-units", "base"),
        *("--kernel-name", f"regex:^({'|'.join(METRICS)})$", "--metrics", ",".join(METRICS.values())),
        *(sys.argv[1], "-test.run", "CachesForAProfiler"),
    )
    rows = csv.DictReader(line for line in profile.splitlines() if line.startswith('"'))
    rates = {(row["Kernel Name"], row["Metric Name"]): row["Metric Value"] for row in rows}
    targets = Targets()
    for kernel, metric in METRICS.items():
        targets.at_least(f"{kernel}, hit rate in %", float(rates[kernel, metric]), 90, metric)
    sys.exit(targets.missed > 0)


if __name__ == "__main__":
    main()
