import argparse
import importlib
import inspect

import versors
from benchmarks import timing

SUITES = (
    *("skinning", "posing", "doctor", "rotations", "tracks", "motion", "realtime", "imu"),
    *("tensors", "cuda", "usd_files", "variety", "remaining", "large_files", "command_line"),
)


def untimed():
    """Public functions that no timed call has reached."""
    modules = versors, versors.quat, versors.dualquat, versors.motion, versors.realtime, versors.imu
    return [
        f"{module.__name__}.{name}"
        for module in modules
        for name in module.__all__
        if inspect.isfunction(function := getattr(module, name))
        and inspect.unwrap(function).__code__ not in timing.CALLED
    ]


parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; all by default")
chosen, rows = parser.parse_args().suites, []
for name in chosen or SUITES:
    print(f"\n## {name}\n\n{timing.HEADING}")
    for row in importlib.import_module(f"benchmarks.{name}").rows():
        print(row, flush=True)
        rows.append(row)

print(f"\n## Worst first, by the share of the target or of the peer's speed\n\n{timing.HEADING}")
compared = (row for row in rows if row.peer)
print(*sorted(compared, key=lambda row: row.ratio / (row.target or 1)), sep="\n")
if not chosen:
    print(f"\nNot timed: {', '.join(untimed()) or 'nothing'}.")
