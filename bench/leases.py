"""Times `gpud run`, and has it hand a real GPU from one job to the next.

Usage: leases.py [cost] [handover] [torch]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kit import GPUD, Targets, gpud, next_line, running, seconds

RUN = (str(GPUD), "run", "--gpu", "0")

TORCH_JOB = """
import sys, torch
total = int(torch.ones(1000, device="cuda").sum())
print(torch.cuda.device_count(), f"GPU-{torch.cuda.get_device_properties(0).uuid}", total, flush=True)
sys.stdin.read()
"""


@contextmanager
def queued() -> Iterator[subprocess.Popen[str]]:
    with running(*RUN, "--wait", "20s", "--", "echo", "started") as waiter:
        if "waiting" not in (said := next_line(waiter, "stderr")):
            raise SystemExit(f"the second run did not wait: {said}")
        yield waiter


def cost(targets: Targets) -> None:
    # In turns, so that a slow spell of the machine falls on both.
    runs = [(seconds(RUN[0], "run", "--", "true"), seconds("nvidia-smi", "--query-gpu=memory.free", "--format=csv,noheader")) for _ in range(31)]
    run, smi = (statistics.median(column) for column in zip(*runs))
    targets.at_most("run -- true / nvidia-smi", run / smi, 2, f"{run * 1e3:.1f} ms, {smi * 1e3:.1f} ms")


def handover(targets: Targets) -> None:
    delays = []
    for trial in range(15):
        with running(*RUN, "--", "sh", "-c", "echo holding; exec cat") as holder:
            next_line(holder)
            with queued() as waiter:
                time.sleep(0.1 + 0.001 * trial)  # at every phase of the waiter's polling
                started = time.perf_counter()
                holder.kill()
                next_line(waiter)
                delays.append(1e3 * (time.perf_counter() - started))
    targets.at_most("kill -9 to the waiter's start, worst ms", max(delays), 200, f"median {statistics.median(delays):.0f} ms of {len(delays)}")


def torch(targets: Targets) -> None:
    expected = f"1 {gpud('select')['cuda_visible_devices']} 1000"
    with running(*RUN, "--selftest", "--", sys.executable, "-c", TORCH_JOB) as job:
        seen = next_line(job)
        targets.at_least("PyTorch computes on the chosen card alone", seen == expected, 1, seen)
        test = subprocess.run([RUN[0], "selftest", "--gpu", "0", "--format", "line"], stdout=subprocess.PIPE, text=True, check=False)
        targets.at_least("a self-test leaves that card alone", test.returncode == 3, 1, test.stdout.strip())
        with queued() as waiter:
            time.sleep(1.5)
            targets.at_least("a second run waits for it", waiter.poll() is None, 1)
            killed = time.perf_counter()
            job.kill()
            job.wait()  # the driver frees the card as the process ends
            ended = time.perf_counter()
            next_line(waiter)
            targets.at_most("PyTorch's end to the waiter's start, ms", 1e3 * (time.perf_counter() - ended), 200, f"it took {1e3 * (ended - killed):.0f} ms to die")


def main() -> None:
    trials: dict[str, Callable[[Targets], None]] = {"cost": cost, "handover": handover, "torch": torch}
    targets = Targets()
    with tempfile.TemporaryDirectory() as locks:
        os.environ["GPUD_LOCK_DIR"] = locks
        for name in sys.argv[1:] or trials:
            trials[name](targets)
    sys.exit(targets.missed > 0)


if __name__ == "__main__":
    main()
