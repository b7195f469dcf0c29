"""Describing a character's file."""

import os
from typing import Any

from versors import formats
from versors.formats.usd import skinning_methods
from versors.rig.summary import describe


def describe_file(
    source: str | os.PathLike[str], *, encoding: str | None = None, allow_outside: bool = False
) -> dict[str, Any]:
    """`versors.describe` on a file, as `versors info` runs it.

    Args:
        source: the file of a character, or a table.
        encoding: such as "cp1251" or "gbk", for a BVH file or table that is not UTF-8 or UTF-16.
        allow_outside: permits reading linked files from outside the file's folder.

    Returns:
        The summary that `versors info --json` prints. If the file asks for a skinning method,
        each of its "meshes" has a "method".

    Raises:
        FileError: if the file is bad.
        InvalidInputError: if an option is bad, or has no effect on this file.

    Examples:
        >>> from versors import jobs
        >>> from versors.demo import twisting_arm
        >>> twisting_arm().save("arm.glb")
        >>> jobs.describe_file("arm.glb")["clips"][0]["name"]
        'Twist'
    """
    character = formats.load(source, allow_outside=allow_outside, encoding=encoding)
    summary = describe(character)
    if any(methods := skinning_methods(character)):
        for mesh, method in zip(summary["meshes"], methods, strict=True):
            mesh["method"] = method
    return summary
