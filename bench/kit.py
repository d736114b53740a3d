"""What the scripts beside this one share."""

import json
import subprocess
import time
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


def measurements(report: Any, check: str) -> dict[str, float]:
    (found,) = (c["measurements"] for c in report["gpus"][0]["checks"] if c["name"] == check)
    return dict(found)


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
