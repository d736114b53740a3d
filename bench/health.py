"""Demands that the daemon calls a sound machine healthy throughout, at rest, under copies, under a burn, and when gpud is suspended.

Usage: health.py [BURN_SECONDS]
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kit import GPUD, Targets, family, measurements, next_line, output_of, printed, running

IDLE_SECONDS = 5
BURN_SECONDS = 60
# Longer than a step may take before its GPU counts as hung, and than the daemon goes without a sample.
SUSPEND_SECONDS = 25
SUSPENDED_BURN_SECONDS = 8
# The link's errors are judged by the minute, and read every 30 s.
COPY_SECONDS = 65

# It fills the link in both directions, and answers a line of input with the bytes that it has moved.
COPIES = """
import select, sys, torch

size = 1 << 30
host = [torch.randint(256, (size,), dtype=torch.uint8).pin_memory() for _ in range(2)]
card = [buffer.cuda() for buffer in host]
lanes = [(torch.cuda.Stream(), card[0], host[0]), (torch.cuda.Stream(), host[1], card[1])]
moved = 0
print("ready", flush=True)
while not select.select([sys.stdin], [], [], 0)[0]:
    for stream, to, source in lanes:
        with torch.cuda.stream(stream):
            to.copy_(source, non_blocking=True)
        moved += size
    torch.cuda.synchronize()
print(moved, flush=True)
"""


def status() -> Any:
    return json.loads(printed("status", "--json"))


def faults(health: Any) -> list[str]:
    findings = health["findings"] + [f for gpu in health["gpus"] for f in gpu["findings"]]
    return [f"{f['code']}: {f['evidence']}" for f in findings if f["severity"] != "info"]


def await_first_test() -> None:
    """Waits for the test that the daemon runs at its start."""
    for _ in range(300):
        gpus = status()["gpus"] if Path(os.environ["GPUD_SOCKET"]).exists() else []
        if gpus and all(gpu["selftest_age_seconds"] is not None for gpu in gpus):
            return
        time.sleep(0.1)
    raise SystemExit(f"The daemon did not test every GPU:\n{status()}")


def watch(targets: Targets, phase: str, is_over: Callable[[], bool]) -> None:
    statuses = [status()]
    while not is_over():
        time.sleep(0.25)
        statuses.append(status())
    bad = [f"{h['verdict']}: {h['detail']}" for h in statuses if h["verdict"] != "healthy"]
    targets.at_most(f"{phase}, statuses that were not healthy", len(bad), 0, bad[0] if bad else f"of {len(statuses)}")
    found = sorted({fault for h in statuses for fault in faults(h)})
    targets.at_most(f"{phase}, findings above information", len(found), 0, "; ".join(found))


def link_errors() -> str:
    return output_of(GPUD, "query", "--query-gpu=pcie.errors", "--format=csv,noheader", "-i", "0").strip()


def watched_copies(targets: Targets) -> None:
    with running(sys.executable, "-c", COPIES) as job:
        next_line(job)
        before = link_errors()
        end = time.monotonic() + COPY_SECONDS
        watch(targets, "copies", lambda: time.monotonic() >= end)
        print(file=job.stdin, flush=True)
        rate = int(next_line(job)) / COPY_SECONDS / 1e9
        targets.at_least("copies, GB/s in both directions", rate, None, f"link errors went from [{before}] to [{link_errors()}]")
        job.wait()  # or the burn would find the card busy


def watched_burn(targets: Targets, seconds: int) -> None:
    with tempfile.TemporaryFile() as saved:
        with subprocess.Popen([GPUD, "burn", "--duration", f"{seconds}s", "--gpu", "0", "--strict", "--json"], stdout=saved) as burn:
            watch(targets, "burn", lambda: burn.poll() is not None)
        saved.seek(0)
        report = json.load(saved)
    targets.at_most("burn, exit status", burn.returncode, 0, report.get("detail", ""))
    if burn.returncode == 0:
        m = measurements(report, "burn")
        targets.at_least("burn, mean power / limit", m["mean_power_watts"] / m["power_limit_watts"], 0.95, report["gpus"][0]["checks"][0]["detail"])


def signal_all(pids: list[int], number: signal.Signals) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def suspended_burn(targets: Targets, phase: str, choose: Callable[[int], list[int]]) -> None:
    """Stops the processes that are chosen, given the burn's id, in the middle of a burn."""
    with subprocess.Popen([GPUD, "burn", "--duration", f"{SUSPENDED_BURN_SECONDS}s", "--json"], stdout=subprocess.PIPE) as burn:
        time.sleep(SUSPENDED_BURN_SECONDS / 2)
        targets.at_least(f"{phase}, burns under way", burn.poll() is None, 1)
        pids = choose(burn.pid)
        try:
            signal_all(pids, signal.SIGSTOP)
            time.sleep(SUSPEND_SECONDS)
        finally:
            signal_all(pids, signal.SIGCONT)
        report = json.loads(burn.communicate()[0])
    details = "; ".join(check["detail"] for gpu in report["gpus"] for check in gpu["checks"])
    targets.at_least(f"{phase}, healthy burns", report["verdict"] == "healthy", 1, report.get("detail") or details)
    watch(targets, phase, lambda: True)


def main() -> None:
    burn_seconds = int(sys.argv[1]) if len(sys.argv) > 1 else BURN_SECONDS
    targets = Targets()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(GPUD_SOCKET=f"{scratch}/gpud.sock", GPUD_CONFIG=os.devnull, GPUD_STATE_DIR=scratch, GPUD_LOCK_DIR=scratch)
        watch(targets, "no daemon", lambda: True)
        with subprocess.Popen([GPUD, "serve", "--log-level", "warn"]) as daemon:
            try:
                await_first_test()
                end = time.monotonic() + IDLE_SECONDS
                watch(targets, "idle", lambda: time.monotonic() >= end)
                watched_copies(targets)
                watched_burn(targets, burn_seconds)
                suspended_burn(targets, "Ctrl-Z", lambda pid: [pid])
                suspended_burn(targets, "frozen", lambda pid: family(pid) + family(daemon.pid))
                # The events hold what came and went between two statuses. They also show that the daemon still answers.
                events = json.loads(output_of(GPUD, "events", "--json"))["events"]
                changes = [e["message"] for e in events if e["kind"] == "verdict_changed"]
                targets.at_most("changes of verdict", len(changes), 0, "; ".join(changes))
                subprocess.run([GPUD, "status"], check=False)
                subprocess.run([GPUD, "events"], check=False)
            finally:
                daemon.terminate()
    sys.exit(targets.missed > 0)


if __name__ == "__main__":
    main()
