"""Feed a reader damaged files, under caps on memory and time. For Linux.

python tools/fuzz.py gltf bvh table log state packing --count 100000
python tools/fuzz.py table --first 4711 --count 1 --keep FOLDER    # one finding again
"""

import argparse
import faulthandler
import logging
import resource
import signal
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

import fuzzing

MOST_BYTES = 4 * 2**30
MOST_SECONDS = 20  # of processor time, which leaves room to compile a kernel


def too_slow(*_):
    raise RuntimeError(f"one input took over {MOST_SECONDS} s")


def fuzz(target, numbers, folder, used_share):
    """Prints the first input that fails in each place, and returns how many failed."""
    places, read = Counter(), 0
    for number in numbers:
        signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
        try:
            read += fuzzing.run(target, number, folder, used_share)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            ours = [
                f"{Path(f.filename).name}:{f.lineno}" for f in frames if "versors" in f.filename
            ]
            place = type(error).__name__, *(ours[-2:] or [str(error)[-25:]])
            places[place] += 1
            if places[place] == 1:
                print(f"{target} {number}: {error!r:.300} at {' '.join(ours[-4:])}", flush=True)
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(f"{target}: {len(numbers)} inputs, {read} read, {places.total()} failed", flush=True)
    return places.total()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="+", choices=fuzzing.TARGETS)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--used-share", type=float, default=fuzzing.USED_SHARE)
    parser.add_argument("--keep", type=Path, help="a folder in which the last input stays")
    options = parser.parse_args()
    faulthandler.enable()
    logging.disable()
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGPROF, too_slow)
    numbers = range(options.first, options.first + options.count)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        failed = sum(fuzz(name, numbers, folder, options.used_share) for name in options.targets)
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
