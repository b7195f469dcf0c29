import argparse

from benchmarks import command_line, doctor, posing, rotations, skinning, tracks

SUITES = {
    "skinning": skinning,
    "posing": posing,
    "doctor": doctor,
    "rotations": rotations,
    "tracks": tracks,
    "command-line": command_line,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; all by default")
for name in parser.parse_args().suites or SUITES:
    print(f"\n## {name}\n\n| Work | Versors | Peer | Ratio | Target |\n{'| --- ' * 5}|")
    for row in SUITES[name].rows():
        print(row, flush=True)
