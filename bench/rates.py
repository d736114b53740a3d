"""Holds the verified work on every SM to its targets: how long it is, and how fast beside
plain kernels and cuBLAS.

Usage: rates.py UNITS, where UNITS is units.cu compiled.
"""

import json
import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import torch
from compare import median_seconds
from kit import Targets, gpud, measurements, output_of

RUNS, SIDE, BURN_SECONDS = 5, 8192, 20
FLOP = 2 * SIDE**3
# NVML averages the power over a second, so the first samples still hold the idle time.
SETTLED_SECONDS = 2


def timed_parts(report: Any) -> dict[tuple[str, str], Any]:
    return {(c["name"], p["name"]): p for c in report["gpus"][0]["checks"] for p in c.get("parts", []) if "gpu_seconds" in p}


def verified_time(targets: Targets, quick: list[Any], standard: list[Any]) -> None:
    for level, reports, target in (("quick", quick, 30), ("standard", standard, 200)):
        least = min(sum(p["gpu_seconds"] for p in timed_parts(report).values()) for report in reports)
        targets.at_least(f"{level}, ms of verified work on every SM", 1e3 * least, target)
    shortest = min(p["gpu_seconds"] for report in standard for p in timed_parts(report).values())
    targets.at_least("standard, ms of the shortest part", 1e3 * shortest, 3)


def scalar_units(targets: Targets, standard: list[Any], plain: dict[str, float]) -> None:
    for unit, peer in plain.items():
        parts = [timed_parts(report)["sm", unit] for report in standard]
        ours = statistics.median(p["verified_operations"] / p["gpu_seconds"] for p in parts)
        targets.at_least(f"{unit} / plain kernel", ours / peer, 0.7, f"{ours / 1e12:.1f}, {peer / 1e12:.1f} T/s")


def verified_product(dtype: torch.dtype) -> Callable[[], torch.Tensor]:
    a, b = (torch.randn(SIDE, SIDE, device="cuda").to(dtype) for _ in range(2))
    one = torch.ones((), device="cuda")

    def call() -> torch.Tensor:
        if dtype == torch.float8_e4m3fn:
            return torch._scaled_mm(a, b.t(), one, one, out_dtype=torch.bfloat16, use_fast_accum=True)
        return a @ b.t()

    want = a[:64].double() @ b.double().t()
    if not (call()[:64] - want).norm() <= 2e-2 * want.norm():
        raise SystemExit(f"cuBLAS's product in {dtype} is wrong")
    return call


def cublas_bursts() -> dict[torch.dtype, float]:
    """In bursts as short as gpud's, the power cap has no time to lower cuBLAS's clock."""
    return {dtype: FLOP / median_seconds(verified_product(dtype), 2) for dtype in (torch.bfloat16, torch.float8_e4m3fn)}


def tensor_cores(targets: Targets, standard: list[Any], burst: dict[torch.dtype, float]) -> None:
    for key, dtype, target in (
        ("bfloat16_flops", torch.bfloat16, 1.15),
        ("fp8_flops", torch.float8_e4m3fn, 1.15),
        ("tiled_product_flops", torch.bfloat16, 0.85),
        ("float16_from_registers_flops", torch.bfloat16, None),
    ):
        ours = statistics.median(measurements(report, "tensor")[key] for report in standard)
        targets.at_least(f"{key} / cuBLAS in bursts", ours / burst[dtype], target, f"{ours / 1e12:.0f}, {burst[dtype] / 1e12:.0f} TFLOP/s")


def sustained(targets: Targets, burn: Any) -> None:
    m = measurements(burn, "burn")
    watts = [s["power_watts"] for s in burn["gpus"][0]["burn"] if s["elapsed_seconds"] > SETTLED_SECONDS]
    targets.at_least("burn, least power / limit", min(watts) / m["power_limit_watts"], 0.95, burn["gpus"][0]["checks"][0]["detail"])

    call = verified_product(torch.bfloat16)
    rates = []
    started = time.perf_counter()
    while time.perf_counter() - started < BURN_SECONDS / 2:
        rates.append(FLOP / median_seconds(call))
    cublas = statistics.mean(rates[len(rates) // 4 :])
    ours = m["bfloat16_flops"]
    targets.at_least("burn, bfloat16 / cuBLAS sustained", ours / cublas, 1.1, f"{ours / 1e12:.0f}, {cublas / 1e12:.0f} TFLOP/s")


def main() -> None:
    quick, standard = ([gpud("selftest", "--level", level) for _ in range(RUNS)] for level in ("quick", "standard"))
    plain = json.loads(output_of(sys.argv[1]))
    # The bursts come before the burn's heat, in a process whose context does not keep the GPU busy afterwards.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        bursts = pool.submit(cublas_bursts).result()
    burn = gpud("burn", "--duration", f"{BURN_SECONDS}s", "--strict")
    print(f"{burn['gpus'][0]['name']}, driver {burn['gpus'][0]['driver_version']}, PyTorch {torch.__version__}")

    targets = Targets()
    verified_time(targets, quick, standard)
    scalar_units(targets, standard, plain)
    tensor_cores(targets, standard, bursts)
    sustained(targets, burn)
    sys.exit(targets.missed > 0)


if __name__ == "__main__":
    main()
