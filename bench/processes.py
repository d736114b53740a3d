"""Times whole gpud processes against a bare one, and runs the long trials.

Usage: processes.py [startup] [deep] [soak]
"""

import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

from kit import GPUD, HERE, Targets, gpud, measurements, printed, seconds

SOAK_RUNS = int(os.environ.get("SOAK_RUNS", "500"))
SOAK_SECONDS = 540  # a slow host still gives its figures within ten minutes
SPEEDS = [
    ("memory", "write_bytes_per_second"),
    ("memory", "verify_bytes_per_second"),
    ("tensor", "float16_from_registers_flops"),
    ("sm", "sm_clock_mhz"),
    ("sm", "float32_flops"),
    ("tensor", "bfloat16_flops"),
    ("tensor", "fp8_flops"),
    ("tensor", "tiled_product_flops"),
    ("pcie", "to_gpu_bytes_per_second"),
    ("pcie", "to_host_bytes_per_second"),
]
# The share of its median that a speed must reach in each run. A copy to the GPU gets no allowance here,
# since its wider margin in gpud is for differences between cards.
LEAST_SHARE, LEAST_SHARE_TO_HOST = 0.85, 0.7


def startup(targets: Targets) -> None:
    selftest = (GPUD, "selftest", "--gpu", "0")
    # In turns, so that a slow spell of the machine falls on both. The standard level
    # comes after, since the driver scrubs the memory that it frees while the next one starts.
    pairs = [(seconds(HERE / "bare"), seconds(*selftest, "--level", "quick")) for _ in range(15)]
    bare, quick = (statistics.median(column) for column in zip(*pairs))
    standard = statistics.median(seconds(*selftest) for _ in range(9))
    targets.at_most("quick / bare process", quick / bare, 1.7, f"{quick:.3f} s, {bare:.3f} s")
    # An H200 has more memory to test than an H100.
    target = 3.9 if gpud("list")["gpus"][0]["memory_bytes"] > 100e9 else 3.4
    targets.at_most("standard / bare process", standard / bare, target, f"{standard:.3f} s")


def deep(targets: Targets) -> None:
    started = time.perf_counter()
    report = gpud("selftest", "--level", "deep", "--strict")
    targets.at_most("deep, seconds", time.perf_counter() - started, 30)
    targets.at_least("deep, share of all float32 inputs", measurements(report, "math")["sweep_fraction"], 1)


def soak(targets: Targets) -> None:
    """Runs the standard level again and again, and holds each run to the first as its baseline."""
    reports: list[Any] = []
    deadline = time.monotonic() + SOAK_SECONDS
    with tempfile.NamedTemporaryFile("w", suffix=".json") as saved:
        json.dump(gpud("selftest", "--strict"), saved)
        saved.flush()
        while len(reports) < SOAK_RUNS and time.monotonic() < deadline:
            report = json.loads(printed("selftest", "--baseline", saved.name, "--gpu", "0", "--json"))
            reports.append(report)
            if report["verdict"] != "healthy":
                print(f"run {len(reports)}, seed {report['seed']}: {report['verdict']}: {report['detail']}", flush=True)

    targets.at_least(f"runs within {SOAK_SECONDS} s", len(reports), SOAK_RUNS)
    targets.at_least("clean standard runs, each with its own seed", len({r["seed"] for r in reports if is_clean(r)}), len(reports))
    targets.at_most("runs below the first", sum(map(is_below_baseline, reports)), 0)
    spread(targets, [r for r in reports if r["verdict"] in ("healthy", "degraded")])


def is_clean(report: Any) -> bool:
    """Says whether a run would have been healthy without a baseline."""
    checks = [c for gpu in report["gpus"] for c in gpu["checks"] if c["name"] != "baseline"]
    return all(c["status"] in ("pass", "skip") for c in checks) and (report["verdict"] == "healthy" or report["reason"] == "below_baseline")


def is_below_baseline(report: Any) -> bool:
    checks = [report.get("baseline", {}), *(c for gpu in report["gpus"] for c in gpu["checks"])]
    return any(c.get("reason") == "below_baseline" for c in checks)


def spread(targets: Targets, reports: list[Any]) -> None:
    """A sound card that strays too far below its own median would be called slow beside its siblings."""
    clocks = [load["sm_clock_mhz"] / load["max_sm_clock_mhz"] for load in (r["gpus"][0]["load"] for r in reports)]
    targets.at_least("least measured clock / stated maximum", min(clocks), 0.9)
    targets.at_most("highest measured clock / stated maximum", max(clocks), 1.03)
    for check, key in SPEEDS:
        rates = [measurements(report, check)[key] for report in reports]
        median = statistics.median(rates)
        detail = f"median {median:.4g}, most {max(rates) / median:.3f}, deviation {statistics.stdev(rates) / median:.2%}"
        least = LEAST_SHARE_TO_HOST if key == "to_host_bytes_per_second" else LEAST_SHARE
        targets.at_least(f"least / median of {key}", min(rates) / median, least, detail)


def main() -> None:
    trials: dict[str, Callable[[Targets], None]] = {"startup": startup, "deep": deep, "soak": soak}
    targets = Targets()
    for name in sys.argv[1:] or trials:
        trials[name](targets)
    sys.exit(targets.missed > 0)


if __name__ == "__main__":
    main()
