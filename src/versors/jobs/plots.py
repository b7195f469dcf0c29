"""Pictures of what a job did."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from versors import checks, extras, formats, motion, quat
from versors.arrays import Floats
from versors.formats.access_log import open_logs
from versors.formats.files import as_path, naming, replacing
from versors.motion.changes import Change
from versors.motion.recording import Recording

_SUFFIXES = (".png", ".svg", ".pdf")
_MARKS = {"spike": "C3", "jump": "C4", "gap": "C5", "filled": "C9", "merged": "C8"}
_MOST_MARKS = 5000
_HEADER_BYTES = 4096  # in a PNG, the texts come before the pixels


def beside(output: Path) -> Path:
    """Its stem and .png; or its whole name and .png, if the first is or may be another's."""
    short = output.with_suffix(".png")
    others = (Path(name) for each in open_logs() for name in each.reserved)
    shared = any(output.stem.casefold() in (other.stem, other.name) for other in others)
    if shared or (os.path.lexists(short) and not _was_drawn_for(short, output)):
        return output.with_name(f"{output.name}.png")
    return short


def _label(output: Path) -> str:
    return f"Drawn by Versors for {output.name!a}"


def _was_drawn_for(picture: Path, output: Path) -> bool:
    if not picture.is_file():
        return False
    with naming(picture), picture.open("rb") as file:
        return _label(output).encode() in file.read(_HEADER_BYTES)


def destination(path: str | os.PathLike[str]) -> Path:
    """Fail before the job, not after it."""
    file = as_path(path)
    formats.require_writable(file, _SUFFIXES)
    extras.require("matplotlib", "plot", "a plot")
    return file


@contextmanager
def panels(path: Path, output: Path, title: str, labels: Sequence[str]) -> Iterator[Sequence[Any]]:
    """One above another, over time, about the job that wrote `output`."""
    figure = extras.require("matplotlib.figure", "plot", "a plot").Figure(
        figsize=(11, 0.8 + 2.2 * len(labels)), layout="constrained"
    )
    axes = figure.subplots(len(labels), sharex=True, squeeze=False)[:, 0]
    yield axes
    for panel, label in zip(axes, labels, strict=True):
        panel.set_ylabel(label)
        panel.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    axes[-1].set_xlabel("seconds")
    figure.suptitle(ascii(title)[1:-1], parse_math=False)  # the default font lacks most scripts
    with naming(path), replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), metadata={"Title": _label(output)})


def draw_cleaning(
    before: Recording, after: Recording, changes: Sequence[Change], path: Path, output: Path
) -> None:
    """Of one object."""
    before, name = motion.sort(before), after.names[0]
    labels = ["quaternion", "turn, degrees/s"] + ["position"] * (after.positions is not None)

    def since_start(times: Any) -> Floats:
        return checks.as_seconds(times - before.times[0], "times", (...,))

    title = f"{name or output.stem}: before in grey, after in colour"
    with panels(path, output, title, labels) as axes:
        for recording in (before, after):
            seconds, q = since_start(recording.times), recording.rotations
            turns = np.degrees(quat.angle_between(q[:-1], q[1:], on_invalid="nan"))
            speeds = np.append(np.nan, turns / np.where(np.diff(seconds), np.diff(seconds), np.nan))
            speeds[recording.breaks] = np.nan
            cuts = np.flatnonzero(recording.breaks)
            curves: Any = (q, list("wxyz")), (speeds, "speed"), (recording.positions, list("xyz"))
            for panel, (values, names) in zip(axes, curves, strict=False):
                style: Any = (
                    {"color": "0.75", "lw": 2.5}
                    if recording is before
                    else {"label": names, "lw": 1}
                )
                panel.plot(
                    *(np.insert(a, cuts, np.nan, axis=0) for a in (seconds, values)), **style
                )
        for change in changes:
            if change.kind in _MARKS and change.name.rpartition(": ")[2] in ("", name):
                at = since_start(change.times[:: len(change.times) // _MOST_MARKS + 1])
                axes[1].plot(at, 0 * at, "|", color=_MARKS[change.kind], ms=12, label=change.kind)
