"""Tables of rotations or poses: TUM, EuRoC, KITTI, and CSV or TSV with named columns."""

import os
from pathlib import Path
from typing import Unpack

from versors import checks
from versors.errors import FileError, InvalidInputError
from versors.formats.files import as_path, naming, suffix_of
from versors.formats.tables import reader, writer
from versors.formats.tables.columns import METRES
from versors.formats.tables.options import Hints, Layout, Style, TableOptions
from versors.motion.characters import to_character
from versors.motion.recording import Recording, parts_of
from versors.motion.rows import with_changes
from versors.rig.character import Character

SUFFIXES = (".csv", ".tsv", ".txt", ".tum", ".kitti")


def read_table(path: str | os.PathLike[str], **hints: Unpack[Hints]) -> Recording:
    """Read rotations or poses as they are in the file. Empty cells become NaN.

    The header says what the columns are. Where it does not, an error names the hint to give:

    Args:
        layout: "tum", "euroc" or "kitti", for a file with no header.
        order: "wxyz" or "xyzw", for columns such as q0 to q3.
        euler: such as "intrinsic-zyx", or "rotvec" if the angles are a rotation vector.
        angle_unit: "deg" or "rad".
        time_unit: "s", "ms", "us" or "ns".
        rate: samples a second, for a table with no times.
        columns: our names for the file's, such as {"qw": "Scalar"}.
        encoding: such as "cp1251" or "gbk", for text that is not UTF-8 or UTF-16.
    """
    file = as_path(path)
    for name in hints:
        checks.one_of(name, "a hint", tuple(Hints.__annotations__))
    with naming(file):
        return reader.read(file, TableOptions(**hints))


def write_table(
    recording: Recording,
    path: str | os.PathLike[str],
    *,
    layout: Layout | None = None,
    form: writer.Form = "quaternion",
) -> None:
    """Write named "columns" or another `layout`. A .txt file gets "tum" if that loses nothing.

    Named columns hold each rotation as a "quaternion", a "matrix", or Euler angles in degrees, for
    a `form` such as "intrinsic-zyx".
    """
    checks.instance(recording, "recording", Recording)
    file = as_path(path)
    with naming(file):
        suffix_of(file, SUFFIXES)
        writer.write(recording, file, layout, form)


def as_character(recording: Recording, path: Path) -> Character:
    """In metres, if the table states its unit."""
    style, (rotations, *positions) = recording.source, parts_of(recording)
    if positions and isinstance(style, Style) and style.length_unit:
        recording = with_changes(
            recording, [], [rotations, positions[0] * METRES[style.length_unit]]
        )
    try:
        return to_character(recording, path.stem)
    except InvalidInputError as error:
        raise FileError(f"{path}: {error}, or run `versors clean`") from None
