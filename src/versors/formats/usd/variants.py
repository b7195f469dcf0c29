"""Changing a prim for the selected variant, and leaving the others as they were."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from versors.formats.files import warn

_MESH_DATA = (
    "points",
    "normals",
    "primvars:normals",
    "primvars:skel:",
    "skel:joints",
    "skel:blend",
)


@contextmanager
def editing_mesh(prim: Any) -> Iterator[None]:
    """A mesh whose data comes from a variant, as levels of detail do, is changed inside it."""
    specs = (
        spec
        for spec in prim.GetPrimStack()
        if any(name.startswith(_MESH_DATA) for name in spec.properties.keys())  # noqa: SIM118
    )
    strongest = next(specs, None)
    # An opinion in a variant of ours might not outrank one in variants that are nested.
    if strongest is None or str(strongest.path).count("{") != 1:
        warn_of_overruling(prim)
        yield
        return
    path, owner = strongest.path, prim
    while not path.IsPrimVariantSelectionPath():
        path, owner = path.GetParentPath(), owner.GetParent()
    name, selection = path.GetVariantSelection()
    choice = owner.GetVariantSets().AddVariantSet(name)
    choice.AddVariant(selection)
    with choice.GetVariantEditContext():
        yield


def warn_of_overruling(prim: Any) -> None:
    for spec in prim.GetPrimStack():
        if spec.path.ContainsPrimVariantSelection() and set(spec.properties.keys()) != {
            "visibility"
        }:
            warn(f"{prim.GetPath()} has variants, and is changed to suit only the selected one")
            return
