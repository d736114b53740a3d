"""What the scripts beside this one share."""

import json
import os
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
GPUD = HERE / "gpud"


def output_of(*command: str | Path) -> str:
    """Runs a command that must succeed."""
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{command} exited {done.returncode}:\n{done.stdout[-3000:]}")
    return done.stdout


def seconds(*command: str | Path) -> float:
    started = time.perf_counter()
    output_of(*command)
    return time.perf_counter() - started


def gpud(*args: str) -> Any:
    return json.loads(output_of(GPUD, *args, "--gpu", "0", "--json"))


def printed(*args: str) -> str:
    """Returns what gpud prints, whatever its verdict."""
    return subprocess.run([GPUD, *args], stdout=subprocess.PIPE, text=True, check=False, timeout=120).stdout


def measurements(report: Any, check: str) -> dict[str, float]:
    (found,) = (c["measurements"] for c in report["gpus"][0]["checks"] if c["name"] == check)
    return dict(found)


def family(pid: int) -> list[int]:
    """Returns a process and its children."""
    return [pid] + [int(p.name) for p in Path("/proc").glob("[0-9]*") if stat_of(p)[1:2] == [str(pid)]]


def stat_of(process: Path) -> list[str]:
    """Returns the fields after the name, or none if the process is gone."""
    try:
        return (process / "stat").read_text().rpartition(")")[2].split()
    except OSError:
        return []


def cpu_seconds(pids: list[int]) -> float:
    # The id of a process's CPU clock, as clock_getcpuclockid makes it. /proc counts only in ticks of 10 ms.
    try:
        return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)
    except OSError:
        return sum(int(ticks) for pid in pids for ticks in stat_of(Path(f"/proc/{pid}"))[11:13]) / os.sysconf("SC_CLK_TCK")


def pss_megabytes(pid: int) -> float:
    return sum(map(int, re.findall(r"^Pss:\s+(\d+) kB", Path(f"/proc/{pid}/smaps").read_text(), re.MULTILINE))) * 1024 / 1e6


def scrape() -> bytes:
    """Returns the daemon's metrics."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(10)
        connection.connect(os.environ["GPUD_SOCKET"])
        connection.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        answer = connection.makefile("rb").read()
    if b"gpud_gpu_info" not in answer:
        raise ValueError(f"The scrape names no GPU: {answer[:300]!r}")
    return answer


@contextmanager
def serving(*flags: str) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a daemon on GPUD_SOCKET, with no scheduled tests, from when it has read the GPUs."""
    with subprocess.Popen([GPUD, "serve", "--log-level", "warn", "--selftest-interval", "off", *flags]) as daemon:
        try:
            await_daemon()
            yield daemon
        finally:
            daemon.terminate()


def await_daemon() -> None:
    for _ in range(100):
        listing = json.loads(output_of(GPUD, "list", "--json")) if Path(os.environ["GPUD_SOCKET"]).exists() else {}
        if "age_seconds" in listing and "notes" not in listing:
            return
        time.sleep(0.1)
    raise SystemExit("The daemon did not read the GPUs.")


@contextmanager
def running(*command: str) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as job:
        try:
            yield job
        finally:
            job.kill()


def next_line(job: subprocess.Popen[str], stream: str = "stdout") -> str:
    line: str = getattr(job, stream).readline()
    if not line:
        raise SystemExit(f"{job.args!r} ended early:\n{job.communicate()[1][-3000:]}")
    return line.strip()


class Targets:
    """Prints figures beside their targets, and remembers whether any was missed."""

    def __init__(self) -> None:
        self.missed = 0

    def at_least(self, what: str, figure: float, target: float | None, detail: str = "") -> None:
        self._show(what, figure, ">=", target, target is None or figure >= target, detail)

    def at_most(self, what: str, figure: float, target: float, detail: str = "") -> None:
        self._show(what, figure, "<=", target, figure <= target, detail)

    def _show(self, what: str, figure: float, sign: str, target: float | None, met: bool, detail: str) -> None:
        self.missed += not met
        goal = "" if target is None else f"{sign} {target:g} {'ok' if met else 'MISSED'}"
        print(f"{what:<44}{figure:8.3f}  {goal:<16}{detail}", flush=True)

    def daemon_memory(self, when: str, daemon: int) -> None:
        sizes = [pss_megabytes(pid) for pid in family(daemon)]
        self.at_most(f"{when}, PSS in MB", sum(sizes), 50, " + ".join(f"{size:.1f}" for size in sizes))
