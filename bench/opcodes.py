"""Counts, with ncu, how many of a training step's opcodes gpud runs on every SM.

Usage: opcodes.py DIRECTORY

ncu's output and the step's opcodes are left in DIRECTORY. If $STEP_OPCODES names such
a list, the step is not profiled again. If $GPUD_PROFILE names a gpud.csv, nor is gpud.
"""

import csv
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from kit import HERE, Targets

OPCODES = "sass__inst_executed_per_opcode_with_modifier_all"
LEAST, MOST = "sm__inst_executed.min", "sm__inst_executed.max"
BLOCKS, SMS = "launch__grid_size", "device__attribute_multiprocessor_count"
METRICS = (OPCODES, LEAST, MOST, BLOCKS, SMS)

# Branches, barriers and fences give no result to check.
IGNORED = frozenset(
    """
    BPT BRA BREAK BRX BRXU BSSY BSYNC CALL EXIT JMP JMX JMXU KILL NANOSLEEP NOP PREEXIT RET YIELD
    ACQBULK ARRIVES BAR DEPBAR ENDCOLLECTIVE LDGDEPBAR UCGABAR_ARV UCGABAR_WAIT WARPGROUP WARPGROUPSET WARPSYNC
    CCTL CCTLL CCTLT CGAERRBAR ERRBAR FENCE MEMBAR UTMACCTL UTMACMDFLUSH
    """.split()
)
TENSOR_OR_BULK_COPY = re.compile(r".*MMA|UTMA.*|UBLK.*")


@dataclass
class Launch:
    kernel: str
    counts: dict[str, int]  # by opcode with its modifiers, in warps
    blocks: int
    sms: int
    least: int  # instructions of the SM that ran fewest
    most: int

    def on_every_sm(self) -> set[str]:
        """ncu counts opcodes for the whole card, so this is inferred: the SMs had like shares
        of the work, and the opcode ran as often as there are blocks. That every SM ran
        something is not enough, since gpud pads small launches with blocks that exit at once."""
        if self.blocks < self.sms or 2 * self.least < self.most:
            return set()
        totals: dict[str, int] = {}
        for name, count in self.counts.items():
            totals[opcode(name)] = totals.get(opcode(name), 0) + count
        return {name for name, count in totals.items() if count >= self.blocks}


def opcode(name: str) -> str:
    """Drops the modifiers, but for a special function's name: each is a circuit of its own."""
    parts = name.split(".")
    return ".".join(parts[:2]) if parts[0] == "MUFU" else parts[0]


def profile(output: Path, options: list[str], *command: str | Path) -> bool:
    """Reports whether the command succeeded."""
    ncu = ["ncu", "--clock-control", "none", "--cache-control", "none", "--metrics", ",".join(METRICS)]
    ncu += ["--csv", "--page", "raw", "--print-units", "base", "--print-metric-instances", "details"]
    try:
        return subprocess.run([*ncu, "--log-file", output, *options, *command], check=False).returncode == 0
    except FileNotFoundError:
        raise SystemExit("ncu is not on the PATH. Install Nsight Compute.") from None


def read_launch(row: dict[str, str]) -> Launch:
    def number(text: str) -> int:
        """Some come with their instances, as in "132 (0: 132)"."""
        return round(float(text.partition(" (")[0].replace(",", "")))

    # As in "96 (IMAD.MOV.U32: 64; EXIT: 32)".
    total, _, instances = row[OPCODES].partition(" (")
    counts = {name: number(count) for name, count in re.findall(r"([^\s;:]+): ([\d,]+)", instances)}
    if not counts or sum(counts.values()) != number(total):
        raise ValueError(f"the opcodes do not add up: {row[OPCODES][:200]}")
    return Launch(row["Kernel Name"], counts, number(row[BLOCKS]), number(row[SMS]), number(row[LEAST]), number(row[MOST]))


def read_profile(path: Path) -> list[Launch]:
    lines = path.read_text().splitlines()
    # ncu's messages come before the table. Its second row holds the units, and has no ID.
    rows = [row for row in csv.DictReader((line for line in lines if line.startswith('"')), restval="") if row.get("ID")]
    if not rows:
        raise SystemExit(f"{path} holds no launches. It ends:\n" + "\n".join(lines[-10:]))
    launches = []
    for row in rows:
        try:
            launches.append(read_launch(row))
        except KeyError as column:
            raise SystemExit(f"{path} has no column {column}. It has: {', '.join(row)}") from None
        except ValueError as error:
            raise SystemExit(f"{path}: launch {row['ID']}, of {row['Kernel Name'][:80]}: {error}") from None
    return launches


def step_opcodes(directory: Path) -> set[str]:
    if given := os.environ.get("STEP_OPCODES"):
        names = Path(given).read_text().split()
    else:
        output = directory / "step.csv"
        if not profile(output, ["--profile-from-start", "off"], sys.executable, HERE / "step.py"):
            raise SystemExit("The training step failed under ncu:\n" + output.read_text()[-2000:])
        names = sorted({name for launch in read_profile(output) for name in launch.counts})
        (directory / "step-opcodes.txt").write_text("\n".join(names) + "\n")
    return {opcode(name) for name in names} - IGNORED


def gpud_launches(directory: Path) -> tuple[list[Launch], bool]:
    """Also reports whether the self-test passed, without which nothing was verified."""
    if given := os.environ.get("GPUD_PROFILE"):
        return read_profile(Path(given)), True
    output = directory / "gpud.csv"
    # Only the first launch of each kernel in each shape.
    passed = profile(output, ["--kernel-id", ":::1"], os.environ["DRIVER_TEST"], "-test.run", "^TestChecksOfTheSMsPass$")
    return read_profile(output), passed


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    directory = Path(sys.argv[1])
    directory.mkdir(parents=True, exist_ok=True)
    wanted = step_opcodes(directory)
    vital = {name for name in wanted if TENSOR_OR_BULK_COPY.fullmatch(name)}
    if not vital:
        raise SystemExit(f"The step ran no tensor instruction, only: {' '.join(sorted(wanted))}")
    launches, passed = gpud_launches(directory)
    everywhere = wanted & {name for launch in launches for name in launch.on_every_sm()}
    somewhere = wanted & {opcode(name) for launch in launches for name in launch.counts}

    targets = Targets()
    for what, names, target in (("opcodes", wanted, 0.95), ("tensor and bulk copy", vital, 1)):
        found = len(names & everywhere)
        targets.at_least(f"a step's {what} on every SM", found / len(names), target, f"{found} of {len(names)}")
    print("on every SM:", *sorted(everywhere))
    print("on a few SMs:", *sorted(somewhere - everywhere) or ["none"])
    print("never:", *sorted(wanted - somewhere) or ["none"])
    print(f"kernels on every SM, from {len(launches)} launches:", *sorted({k.kernel for k in launches if k.on_every_sm()}))
    if not passed:
        raise SystemExit("The self-test did not pass under ncu, so these opcodes were not all verified.")
    sys.exit(targets.missed > 0)


if __name__ == "__main__":
    main()
