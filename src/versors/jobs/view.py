"""Writing the viewer's page for one or two files."""

import os
from pathlib import Path
from typing import Any

from versors import formats, viewer
from versors.formats.bvh.reader import Offsets
from versors.formats.files import as_path, guarding, refuse_overwriting
from versors.jobs.options import refuse_idle


def view_file(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    other: str | os.PathLike[str] | None = None,
    offsets: Offsets = "replace",
    encoding: str | None = None,
    allow_outside: bool = False,
) -> dict[str, Any]:
    """`versors.view` from file to file, as `versors view` runs it.

    Args:
        source: the file of a character, or a table.
        output: the page; by default the source's stem and .html, in the working folder.
        other: a second file, to show beside the first.
        offsets: whether a BVH joint's position channels "replace" its OFFSET, or "add" to it.
        encoding: such as "cp1251" or "gbk", for a BVH file or table that is not UTF-8 or UTF-16.
        allow_outside: permits reading linked files from outside the inputs' folders.

    Returns:
        The page's "file", and its size in "bytes".

    Raises:
        FileError: if a file is bad, or the page would replace one that is read.
        InvalidInputError: if an option is bad, or has no effect on these files.

    Examples:
        >>> from versors import jobs
        >>> from versors.demo import twisting_arm
        >>> twisting_arm().save("arm.glb")
        >>> jobs.view_file("arm.glb")["file"]
        'arm.html'
    """
    file = as_path(source)
    out = Path(f"{file.stem}.html") if output is None else as_path(output)
    paths = [file] if other is None else [file, as_path(other)]
    refuse_idle(file, out, {"onto": other, "offsets": offsets, "encoding": encoding})
    with guarding(*paths):
        characters = [formats.load_any(path, allow_outside, offsets, encoding) for path in paths]
        refuse_overwriting(out)
        viewer.view(*characters, titles=[path.name for path in paths]).save(out)
    return {"file": str(out), "bytes": out.stat().st_size}
