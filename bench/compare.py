"""Times CUB and PyTorch beside "gpud bench", and holds the ratios to their targets.

Every time is the median of 15 samples of 20 back-to-back calls, after a warm-up,
by CUDA events, on random data, with the result verified.

Usage: compare.py PEERS, where PEERS is peers.cu compiled.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from kit import Targets, gpud, measurements, output_of

SAMPLES, CALLS_PER_SAMPLE = 15, 20
REST_SECONDS = 2

UNARY: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "relu": torch.relu,
    "abs": torch.abs,
    "tanh": torch.tanh,
    "hardtanh": F.hardtanh,
    "sigmoid": torch.sigmoid,
    "softplus": F.softplus,
}


def median_seconds(call: Callable[[], torch.Tensor], calls: int = CALLS_PER_SAMPLE) -> float:
    samples = []
    for _ in range(1 + SAMPLES):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        for _ in range(calls):
            call()
        end.record()
        end.synchronize()
        samples.append(start.elapsed_time(end) / 1e3 / calls)
    return float(statistics.median(samples[1:]))


def timed(f: Callable[..., torch.Tensor], *inputs: torch.Tensor, reference: Callable[..., torch.Tensor] | None = None) -> float:
    """Times f, once its result agrees with float64."""
    want = (reference or f)(*(x.double() for x in inputs))
    tolerance = 1e-4 if inputs[0].dtype == torch.float32 else 1e-2
    if not (f(*inputs).double() - want).norm() <= tolerance * want.norm():
        raise SystemExit(f"PyTorch's {f} is wrong")
    del want
    return median_seconds(partial(f, *inputs))


def kl_divergence(p: torch.Tensor, t: torch.Tensor) -> torch.Tensor:
    return F.kl_div(p.log(), t, reduction="batchmean")


class Comparison(Targets):
    def __init__(self, rows: list[Any]) -> None:
        super().__init__()
        self.rows = rows

    def of(self, kernel: str) -> list[Any]:
        return [row for row in self.rows if row["kernel"] == kernel]

    def ratio(self, row: Any, peer: str, seconds: float, target: float | None) -> float:
        what = f"{row['kernel']} {row['type']} {'x'.join(map(str, row['shape']))} / {peer}"
        ratio = float(seconds / row["seconds"])
        detail = f"{row['seconds'] * 1e6:.1f} us, {row['bytes_per_second'] / 1e9:.0f} GB/s; peer {seconds * 1e6:.1f} us"
        self.at_least(what, ratio, target, detail)
        return ratio

    def reductions(self, cub: dict[str, float]) -> None:
        for row, target in zip(self.of("sum"), (1.5, None, 1.0)):
            self.ratio(row, "CUB", cub[f"sum {row['shape'][0]}"], target)
        small, large = self.of("kl_divergence")
        self.ratio(small, "CUB", cub["kl"], 1.7)
        for row, eager_target in ((small, 10), (large, None)):
            p, t = (torch.randn(row["shape"], device="cuda").softmax(-1) for _ in range(2))
            self.ratio(row, "eager", timed(kl_divergence, p, t), eager_target)
        # On an H100, torch.compile already runs at the memory's rate.
        target = 1.0 if "H100" in torch.cuda.get_device_name() else 1.35
        self.ratio(large, "compile", timed(torch.compile(kl_divergence), p, t, reference=kl_divergence), target)

    def softmax(self) -> None:
        ratios = []
        for row in self.of("softmax"):
            x = torch.randn(row["shape"], device="cuda", dtype=getattr(torch, row["type"]))
            ratios.append(self.ratio(row, "torch", timed(partial(torch.softmax, dim=-1), x), 0.97))
        self.at_least("softmax, geometric mean", statistics.geometric_mean(ratios), 1.4)

    def transforms(self) -> None:
        for name, f in UNARY.items():
            (row,) = self.of(name)
            self.ratio(row, "torch", timed(f, torch.randn(row["shape"], device="cuda")), 0.97)

    def whole_card(self, selftest: Any) -> None:
        sm, memory = measurements(selftest, "sm"), measurements(selftest, "memory")
        self.at_least("share of SMs seen", sm["sms_seen"] / torch.cuda.get_device_properties(0).multi_processor_count, 1)
        self.at_least("share of memory tested", memory["tested_bytes"] / memory["total_bytes"], 0.98)

        source = torch.randn(2**28, device="cuda")
        copy = 2 * source.nbytes / median_seconds(partial(torch.empty_like(source).copy_, source))
        for name in ("write", "verify"):
            rate = memory[f"{name}_bytes_per_second"]
            self.at_least(f"memory {name} / pin rate", rate / memory["pin_bytes_per_second"], 0.93, f"{rate / 1e9:.0f} GB/s")
            self.at_least(f"memory {name} / device copy", rate / copy, 1, f"copy {copy / 1e9:.0f} GB/s")


def main() -> None:
    # All of these come before PyTorch makes a context, which would make the GPU busy.
    selftest = gpud("selftest")
    # Some kernels are slower after the speed sheet's checks. So the card rests, and --only leaves those out.
    time.sleep(REST_SECONDS)
    (gpu,) = gpud("bench", "--only", "reduce,kldiv,softmax,transform")["gpus"]
    cub = json.loads(output_of(sys.argv[1]))
    print(f"{gpu['name']}, driver {gpu['driver_version']}, PyTorch {torch.__version__}")

    comparison = Comparison(gpu["rows"])
    comparison.reductions(cub)
    comparison.softmax()
    comparison.transforms()
    comparison.whole_card(selftest)
    sys.exit(comparison.missed > 0)


if __name__ == "__main__":
    main()
