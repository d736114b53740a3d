"""Holds gpud's results against PyTorch in float64, and "gpud list" against nvidia-smi.

Usage: agree.py DIR, where DIR is what "driver.test -export DIR" wrote.
"""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from kit import gpud, output_of

OPERATIONS: dict[str, Callable[..., torch.Tensor]] = {
    "sum": lambda x: x.sum(-1),
    "product": lambda x: x.prod(-1),
    "min": lambda x: x.amin(-1),
    "max": lambda x: x.amax(-1),
    # Where t and p are both 0, PyTorch gives NaN and gpud adds nothing.
    "kl_div": lambda p, t: F.kl_div(p.where(t != 0, 1).log(), t, reduction="batchmean"),
    "softmax": lambda x: x.softmax(-1),
    "log_softmax": lambda x: x.log_softmax(-1),
    "relu": lambda x, _: x.relu(),
    "abs": lambda x, _: x.abs(),
    "tanh": lambda x, _: x.tanh(),
    "hardtanh": lambda x, _: F.hardtanh(x),
    "sigmoid": lambda x, _: x.sigmoid(),
    "softplus": lambda x, _: F.softplus(x, threshold=700),
    "add": torch.add,
    "subtract": torch.sub,
    "multiply": torch.mul,
    "divide": torch.div,
    "floor_divide": torch.floor_divide,
}


def slack(op: str, inputs: list[torch.Tensor], want: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """The error that docs/checks.md allows, before the result is rounded to its type."""
    wide = torch.finfo(torch.float64 if dtype == torch.float64 else torch.float32)
    x = inputs[0]
    sum_error = wide.eps * (32 + x.shape[-1] // 1024)
    if op == "kl_div":
        t = inputs[1]
        return 1e-6 * (t * (1 + t.log().abs() + x.log().abs())).where(t != 0, 0).sum() / len(t)
    if op == "sum":
        return 16 * wide.eps * x.abs().sum(-1)
    if op == "softmax":
        return (want * (sum_error + 4 * wide.eps * (x.amax(-1, keepdim=True) - x))).nan_to_num(0) + wide.tiny
    if op == "log_softmax":
        return sum_error + 4 * wide.eps * want.abs()
    if op in ("tanh", "sigmoid", "softplus"):
        return 8 * wide.eps * want.abs() + wide.tiny
    return torch.zeros_like(want)


def disagrees(directory: Path, case: Any) -> bool:
    def read(name: str, dtype: str) -> torch.Tensor:
        return torch.frombuffer(bytearray((directory / name).read_bytes()), dtype=getattr(torch, dtype))

    inputs = [read(name, case["in_type"]).reshape(case["rows"], -1) for name in case["inputs"]]
    got = read(case["output"], case["out_type"])
    if not got.is_floating_point():
        return not torch.equal(got, OPERATIONS[case["op"]](*inputs).flatten().to(got.dtype))

    inputs = [x.double() for x in inputs]
    want = OPERATIONS[case["op"]](*inputs)
    allowed = slack(case["op"], inputs, want, got.dtype).where(want.isfinite(), 0)
    low, high = ((want + sign * allowed).flatten().to(got.dtype) for sign in (-1, 1))
    return not bool(((low <= got) & (got <= high) | (got.isnan() & want.flatten().isnan())).all())


def attributes(gpu: Any) -> Iterator[tuple[str, object, object]]:
    """Yields each attribute's name, gpud's value and the other tool's."""
    on = {True: "Enabled", False: "Disabled", None: "[N/A]"}
    fields = {
        "index": gpu["index"],
        "uuid": gpu["uuid"],
        "name": gpu["name"],
        "pci.bus_id": gpu["pci"].upper().zfill(16),
        "serial": gpu["serial"] or "[N/A]",
        "vbios_version": gpu["vbios"],
        "driver_version": gpu["driver_version"],
        "compute_cap": gpu["compute_capability"],
        "memory.total": gpu["memory_bytes"] >> 20,
        "clocks.max.sm": gpu["max_sm_clock_mhz"],
        "clocks.max.memory": gpu["max_memory_clock_mhz"],
        "pcie.link.gen.max": gpu["max_pcie_generation"],
        "pcie.link.gen.gpumax": gpu["card_max_pcie_generation"],
        "pcie.link.width.max": gpu["max_pcie_width"],
        "ecc.mode.current": on[gpu["ecc"]],
        "mig.mode.current": on[gpu["mig"]],
        "compute_mode": gpu["compute_mode"].title(),
    }
    line = output_of("nvidia-smi", "-i", "0", "--query-gpu=" + ",".join(fields), "--format=csv,noheader,nounits")
    for (name, ours), theirs in zip(fields.items(), line.strip().split(", "), strict=True):
        yield name, str(ours), theirs

    p = torch.cuda.get_device_properties(0)
    for name, value in {
        "uuid": f"GPU-{p.uuid}",
        "sm_arch": 10 * p.major + p.minor,
        "sm_count": p.multi_processor_count,
        "shared_memory_per_sm_bytes": p.shared_memory_per_multiprocessor,
        "shared_memory_per_block_bytes": p.shared_memory_per_block,
        "shared_memory_per_block_opt_in_bytes": p.shared_memory_per_block_optin,
        "l2_bytes": p.L2_cache_size,
        "memory_bus_width_bits": p.memory_bus_width,
        "integrated": bool(p.is_integrated),
        "bfloat16": torch.cuda.is_bf16_supported(including_emulation=False),
    }.items():
        yield name, gpu[name], value


def main() -> None:
    directory = Path(sys.argv[1])
    cases = json.loads((directory / "manifest.json").read_text())
    wrong = [case["name"] for case in cases if disagrees(directory, case)]
    print(f"{len(cases) - len(wrong)} of {len(cases)} results agree with PyTorch", *wrong, sep="\n  not: ")

    compared = list(attributes(gpud("list")["gpus"][0]))
    differing = [entry for entry in compared if entry[1] != entry[2]]
    print(f"{len(compared) - len(differing)} of {len(compared)} attributes agree with nvidia-smi and PyTorch", *differing, sep="\n  not: ")
    sys.exit(bool(wrong or differing))


if __name__ == "__main__":
    main()
