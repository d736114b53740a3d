"""Measures the daemon's cost and speed, and compares gpud query with nvidia-smi.

Usage: daemon.py
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from kit import GPUD, Targets, cpu_seconds, family, output_of, scrape, seconds, serving

REST_SECONDS = 60  # one round of the readings that come each minute, and of the recorder's syncs
# Of these only the form is compared: their values differ from one moment to the next.
MOVING = re.compile(
    r"timestamp|utilization\.|temperature\.|(gpu\.)?power\.draw|fan\.|pstate|clocks\.(current|gr|sm|mem|video)"
    r"|clocks_event_reasons_counters|pcie\.link\.gen\.(gpu)?current"
)


def used_mebibytes() -> int:
    return sum(map(int, output_of("nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits").split()))


def compute_processes() -> int:
    return len(output_of("nvidia-smi", "--query-compute-apps=pid", "--format=csv,noheader").split())


def rest(targets: Targets, daemon: int) -> None:
    time.sleep(5)  # it takes three samples to tell which getters are slow
    pids = family(daemon)
    before = cpu_seconds(pids)
    time.sleep(REST_SECONDS)
    targets.at_most("at rest, % of a core", 100 * (cpu_seconds(pids) - before) / REST_SECONDS, 0.3, f"{len(pids)} processes")
    targets.daemon_memory("at rest", daemon)
    targets.at_most("at rest, children replaced", len(set(family(daemon)) ^ set(pids)), 0)


def long_life(targets: Targets) -> None:
    """Polls and scrapes a hundred times as often as usual, since the heaps take some minutes to reach their size."""
    with serving("--poll-interval", "20ms", "--dcgm-metrics") as daemon:
        for _ in range(80):
            time.sleep(0.15)
            scrape()
        targets.daemon_memory("after 80 scrapes and some 500 polls", daemon.pid)


def speed(targets: Targets, smi_alone: float) -> None:
    question = ("--query-gpu=name,memory.free", "--format=csv,noheader,nounits")
    # In turns, so that a slow spell of the machine falls on both.
    runs = [(seconds("nvidia-smi", *question), seconds(GPUD, "query", *question)) for _ in range(41)]
    smi, own = (statistics.median(column) for column in zip(*runs))
    targets.at_least("nvidia-smi / gpud query", smi / own, 3, f"{smi * 1e3:.1f} ms ({smi_alone * 1e3:.1f} with no daemon), {own * 1e3:.1f} ms")

    output = output_of(os.environ["DRIVER_TEST"], "-test.run", "^$", "-test.bench", "CapabilityQuery")
    (nanoseconds,) = map(float, re.findall(r"([\d.]+) median-ns", output))
    targets.at_least("nvidia-smi / Go client's capability query", smi * 1e9 / nanoseconds, 200, f"{nanoseconds / 1e3:.0f} µs")


def answer(*command: str | Path, names: list[str], form: str) -> str:
    done = subprocess.run([*command, "--query-gpu=" + ",".join(names), "--format=" + form], capture_output=True, text=True, check=False)
    return done.stdout + done.stderr


def differences(names: list[str], form: str) -> int:
    """Prints and counts the fields that differ. A name that nvidia-smi refuses spoils a whole query, so that is halved."""
    theirs, ours = (
        list(zip(*(line.split(", ") for line in answer(*command, names=names, form=form).strip().splitlines())))
        for command in (("nvidia-smi",), (str(GPUD), "query"))
    )
    if len(names) > 1 and not len(theirs) == len(ours) == len(names):
        return differences(names[: len(names) // 2], form) + differences(names[len(names) // 2 :], form)
    count = 0
    for name, their, our in zip(names, theirs or [()], ours or [()]):
        if their != our:
            same_form = MOVING.match(name) and re.sub(r"\d+", "0", str(their)) == re.sub(r"\d+", "0", str(our))
            count += not same_form
            print(f"  {'moved' if same_form else 'DIFFERS'} {name} ({form}): nvidia-smi {their}, gpud {our}")
    return count


def fields(targets: Targets) -> None:
    rows = [line.split() for line in output_of(GPUD, "query", "--list-fields").splitlines()[1:]]
    names = [name for field, _, origin, *aliases in rows if origin == "nvidia-smi" for name in (field, *aliases)]
    theirs = re.findall(r'"([^"]+)"', "\n".join(re.findall(r'(?m)^"\S+"(?: or "\S+")*$', output_of("nvidia-smi", "--help-query-gpu"))))
    missing = sorted(set(theirs) - set(names))
    targets.at_least("share of nvidia-smi's names that gpud takes", 1 - len(missing) / len(set(theirs)), 0.9, " ".join(missing))
    names = [name for name in names if name in theirs]
    count = differences(names, "csv") + differences(names, "csv,noheader,nounits")
    targets.at_most("fields that differ from nvidia-smi", count, 0, f"of {len(names)} names, in two formats")


def main() -> None:
    targets = Targets()
    used, users = used_mebibytes(), compute_processes()
    smi_alone = statistics.median(seconds("nvidia-smi", "--query-gpu=name,memory.free", "--format=csv") for _ in range(11))
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(GPUD_SOCKET=f"{scratch}/gpud.sock", GPUD_CONFIG=os.devnull, GPUD_STATE_DIR=scratch, GPUD_LOCK_DIR=scratch, GPUD_TEST_HARDWARE="1")
        with serving() as daemon:
            rest(targets, daemon.pid)
            targets.at_most("at rest, GPU memory taken in MiB", used_mebibytes() - used, 0)
            targets.at_most("at rest, CUDA contexts", compute_processes() - users, 0)
            fields(targets)
            speed(targets, smi_alone)
            pause = seconds(GPUD, "pause")
            targets.at_most("paused, children left", len(family(daemon.pid)) - 1, 0, f"the pause took {pause:.2f} s")
            output_of(GPUD, "resume")
        long_life(targets)
    sys.exit(targets.missed > 0)


if __name__ == "__main__":
    main()
