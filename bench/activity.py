"""Watches a PyTorch job with gpud top and gpud why, and measures what top and the daemon cost.

Usage: activity.py
"""

import fcntl
import json
import math
import os
import pty
import pwd
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from kit import GPUD, Targets, cpu_seconds, family, next_line, printed, running, scrape, serving

POLL_SECONDS = 2  # the default of the daemon and of top
ROUNDS = 4
SCRAPE_SECONDS = 15

# It repeats one kind of work. Each line of input names the next, and is answered with the steps so far and the time.
JOB = """
import select, sys, time, torch

def random(size):
    return torch.randn(size, size, device="cuda", dtype=torch.bfloat16)

a, b, c, batch = random(8192), random(8192), random(8192), random(4096)
layers = [layer for _ in range(6) for layer in (torch.nn.Linear(4096, 4096), torch.nn.GELU())]
model = torch.nn.Sequential(*layers).to("cuda", torch.bfloat16)
optimizer = torch.optim.SGD(model.parameters(), lr=0.0)  # fixed weights draw a steady power

def train():
    optimizer.zero_grad()
    model(batch).mean().backward()
    optimizer.step()

def multiply():
    for _ in range(8):
        torch.mm(a, b, out=c)

def copy():
    for _ in range(64):
        c.copy_(a)

work, steps = train, 0
while True:
    work()
    torch.cuda.synchronize()
    steps += 1
    if select.select([sys.stdin], [], [], 0)[0]:
        work = {"train": train, "multiply": multiply, "copy": copy}[sys.stdin.readline().strip()]
        print(steps, time.perf_counter(), flush=True)
"""

Job = subprocess.Popen[str]


def switch(job: Job, work: str) -> tuple[int, float]:
    print(work, file=job.stdin, flush=True)
    steps, now = next_line(job).split()
    return int(steps), float(now)


def steps_per_second(job: Job) -> float:
    first, start = switch(job, "train")
    time.sleep(2 * POLL_SECONDS)
    last, end = switch(job, "train")
    return (last - first) / (end - start)


def own_name() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())


@contextmanager
def part(targets: Targets, name: str) -> Iterator[None]:
    """Counts an error as a miss, so that the later parts still run."""
    try:
        yield
    except Exception:
        traceback.print_exc()
        targets.at_least(f"{name} ran to its end", False, 1)


def top_sample() -> Any:
    return json.loads(printed("top", "--once", "--json", "--gpu", "0"))["samples"][0]


def reading(sample: Any, key: str) -> tuple[float, str]:
    """Returns a value, or NaN with the reason that there is none."""
    if sample.get(key) is None:
        return math.nan, f"not read: {sample.get('unavailable', {}).get(key)}"
    return sample[key], ""


def watch(targets: Targets, job: Job, source: str, settle_seconds: float) -> None:
    switch(job, "copy")
    time.sleep(settle_seconds)
    sample = top_sample()
    tensor, why = reading(sample, "tensor_activity_percent")
    targets.at_most(f"{source}: tensor % in copies", tensor, 1, why)
    dram, why = reading(sample, "dram_activity_percent")
    targets.at_least(f"{source}: DRAM % in copies", dram, 30, why)

    switch(job, "multiply")
    time.sleep(settle_seconds)
    sample = top_sample()
    tensor, why = reading(sample, "tensor_activity_percent")
    targets.at_least(f"{source}: tensor % in products", tensor, 50, why)
    expected = (job.pid, Path(f"/proc/{job.pid}/comm").read_text().strip(), own_name())
    listed = [(p["pid"], p.get("name"), p.get("user")) for p in sample.get("processes") or []]
    targets.at_least(f"{source}: top names the process", expected in listed, 1, f"{expected} among {listed}")


@contextmanager
def live_top(targets: Targets, source: str) -> Iterator[None]:
    """Keeps top on a pseudo-terminal, and counts its CPU time and its children's from when it has settled."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
    drawn = bytearray()

    def drain() -> None:
        with suppress(OSError):  # top has ended
            while data := os.read(ours, 1 << 16):
                drawn.extend(data)

    environment = {**os.environ, "TERM": "xterm-256color"}
    with subprocess.Popen([GPUD, "top"], stdin=theirs, stdout=theirs, stderr=theirs, env=environment, start_new_session=True) as top:
        os.close(theirs)
        threading.Thread(target=drain, daemon=True).start()
        try:
            time.sleep(2 * POLL_SECONDS)
            pids = family(top.pid)
            before = cpu_seconds(pids)
            start = time.perf_counter()
            yield
            percent = 100 * (cpu_seconds(pids) - before) / (time.perf_counter() - start)
            is_drawing = top.poll() is None and b"TENSOR" in drawn
            detail = f"{len(pids)} processes drew {len(drawn)} bytes" if is_drawing else f"no screen: {bytes(drawn[-300:])!r}"
            targets.at_most(f"{source}: top, % of a core", percent if is_drawing else math.nan, 2, detail)
        finally:
            top.kill()


def slowdown(targets: Targets, job: Job) -> None:
    """Holds each turn with the daemon to the turns without it on either side, which cancels a drift of the clocks."""
    alone = [steps_per_second(job)]
    losses = []
    for _ in range(ROUNDS):
        with serving():
            time.sleep(POLL_SECONDS)  # its start is no part of a job's life
            beside = steps_per_second(job)
        alone.append(steps_per_second(job))
        losses.append(100 * (1 - beside / statistics.mean(alone[-2:])))
    detail = f"turns: {' '.join(f'{loss:+.2f}' for loss in losses)}; steps/s alone: {' '.join(f'{rate:.2f}' for rate in alone)}"
    targets.at_most("the daemon slows a training loop by, %", statistics.mean(losses), 0.5, detail)


def daemon_cost(targets: Targets, daemon: int) -> None:
    """Takes a minute, which holds each of the slower readings once."""
    pids = family(daemon)
    before = cpu_seconds(pids)
    start = time.perf_counter()
    for _ in range(60 // SCRAPE_SECONDS):
        scrape()
        time.sleep(SCRAPE_SECONDS)
    targets.at_most("scraped beside the job, % of a core", 100 * (cpu_seconds(pids) - before) / (time.perf_counter() - start), 0.4)
    targets.daemon_memory("scraped beside the job", daemon)


def post_mortem(targets: Targets, job: Job) -> None:
    job.kill()
    job.wait()
    killed = time.perf_counter()
    while True:
        answer = json.loads(printed("why", "--json"))
        found = answer.get("job", {})
        readings: dict[str, Any] = next((g["readings"] for g in answer["gpus"] if g["index"] == 0), {})
        peak = readings.get("tensor_activity_percent", {}).get("max", math.nan)
        # The recorder writes every 10 s.
        if found.get("ended") and peak >= 50 or time.perf_counter() - killed > 15:
            break
        time.sleep(0.5)
    print(printed("why"), flush=True)
    is_ours = found.get("user") == own_name() and any(p["pid"] == job.pid for p in found.get("processes", []))
    targets.at_least("why shows that the job ended", is_ours and bool(found.get("ended")), 1, f"{time.perf_counter() - killed:.1f} s after the kill")
    targets.at_least("why: the highest tensor % before that", peak, 50)


def main() -> None:
    targets = Targets()
    with tempfile.TemporaryDirectory() as scratch, running(sys.executable, "-c", JOB) as job:
        os.environ.update(GPUD_SOCKET=f"{scratch}/gpud.sock", GPUD_CONFIG=os.devnull, GPUD_STATE_DIR=scratch, GPUD_LOCK_DIR=scratch)
        switch(job, "train")
        with part(targets, "top alone"):
            watch(targets, job, "no daemon", 0.2)
        switch(job, "train")  # this warms the card for the timing too
        with part(targets, "live top alone"), live_top(targets, "no daemon"):
            time.sleep(3 * POLL_SECONDS)
        with part(targets, "the timing"):
            slowdown(targets, job)
        with serving("--dcgm-metrics") as daemon:
            # The daemon's last mean, of two samples, must cover nothing but the new work.
            with part(targets, "top with the daemon"), live_top(targets, "daemon"):
                watch(targets, job, "daemon", 4.2 * POLL_SECONDS)
            print(printed("top", "--once"), flush=True)
            with part(targets, "the daemon's cost"):
                daemon_cost(targets, daemon.pid)
            with part(targets, "why"):
                post_mortem(targets, job)
    sys.exit(targets.missed > 0)


if __name__ == "__main__":
    main()
