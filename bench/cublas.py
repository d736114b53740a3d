"""Runs the cublas check, which must find a library: soundly, and with a bit injected."""

import json
import subprocess
import sys

from kit import GPUD, Targets, gpud

ARGUMENTS = ("selftest", "--only", "cublas")


def main() -> None:
    targets = Targets()
    # The first run may have to read the library from the disk.
    check = min((gpud(*ARGUMENTS)["gpus"][0]["checks"][0] for _ in range(2)), key=lambda c: c["duration_seconds"])
    print(check["detail"])
    left = [f"{part['name']}: {part['detail']}" for part in check["parts"] if part["status"] != "pass"]
    refused = [why for why in left if "compute capability" not in why]
    targets.at_most("cublas, types that the library refused", len(refused), 0, "; ".join(left))
    targets.at_most("cublas, seconds", check["duration_seconds"], 3, f"{check['measurements']['verified_operations']:.3g} operations verified")

    injected = subprocess.run([GPUD, *ARGUMENTS, "--inject", "cublas", "--gpu", "0", "--json"], stdout=subprocess.PIPE, check=False)
    report = json.loads(injected.stdout)
    targets.at_least("cublas, injected bits caught", report.get("reason") == "wrong_result", 1, report.get("detail", ""))
    sys.exit(targets.missed > 0)


if __name__ == "__main__":
    main()
