"""Appearances as primvars, and as materials that are bound to meshes or their GeomSubsets."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from versors.arrays import Floats
from versors.formats.appearance import Appearance, Material, appearances, flipped
from versors.formats.files import warn
from versors.formats.format import source_files
from versors.formats.usd import library
from versors.formats.usd.library import Sdf, UsdGeom, UsdShade, Vt
from versors.formats.usd.material_writer import MaterialWriter, uv_name
from versors.formats.usd.names import Children
from versors.rig.character import Character
from versors.rig.mesh import Mesh

_TYPES = Sdf.ValueTypeNames


def write_appearances(
    root: Any, character: Character, prims: Mapping[Mesh, Any], staged: Path, path: Path
) -> None:
    """Images go beside `staged`, which is to become `path`."""
    found = dict(zip(character.meshes, appearances(character, warn), strict=True))
    folder = path.parent.resolve()
    beside = [file for file in source_files(character) if file.parent == folder]
    materials = MaterialWriter(root, staged, [] if staged.suffix == ".usdz" else beside)
    for mesh, prim in prims.items():
        _write(prim, found[mesh], materials)


def _write(prim: Any, appearance: Appearance, materials: MaterialWriter) -> None:
    if appearance.double_sided:
        UsdGeom.Gprim(prim).CreateDoubleSidedAttr(True)
    for number, uvs in enumerate(appearance.uv_sets):
        rows = Vt.Vec2fArray.FromNumpy(flipped(uvs))
        _put(prim, uv_name(number), _TYPES.TexCoord2fArray, rows)
    children = Children(prim)
    for number, (material, colors, triangles) in enumerate(appearance.submeshes):
        if material is None:
            continue
        names = (None, None) if colors is None else _write_colors(prim, number, material, colors)
        bound, owner = materials.add(material, *names), prim
        if triangles is not None:
            owner = children.add("GeomSubset", bound.GetPrim().GetName())
            subset = UsdGeom.Subset(owner)
            subset.CreateElementTypeAttr("face")
            subset.CreateFamilyNameAttr(UsdShade.Tokens.materialBind)
            subset.CreateIndicesAttr(library.as_int_array(triangles))
            UsdShade.MaterialBindingAPI(prim).SetMaterialBindSubsetsFamilyType("nonOverlapping")
        UsdShade.MaterialBindingAPI.Apply(owner).Bind(bound)


def _write_colors(
    prim: Any, submesh: int, material: Material, colors: Floats
) -> tuple[str | None, str | None]:
    """The primvars that are to stand for the base colour and the opacity, where they can."""
    color, opacity = (f"display{kind}{submesh or ''}" for kind in ("Color", "Opacity"))
    base, alpha = material.base_color, material.opacity
    _put(
        prim, color, _TYPES.Color3fArray, library.as_vectors(colors[:, :3] * np.array(base.factor))
    )
    fades = material.alpha_mode != "OPAQUE" and bool((colors[:, 3] != 1).any())
    if fades:
        _put(prim, opacity, _TYPES.FloatArray, library.as_float_array(colors[:, 3] * alpha.factor))
    if (base.texture and (colors[:, :3] != 1).any()) or (alpha.texture and fades):
        warn(
            "UsdPreviewSurface cannot multiply a texture by vertex colours, so the material has "
            "the texture, and the colours are only in displayColor and displayOpacity"
        )
    return None if base.texture else color, opacity if fades and not alpha.texture else None


def _put(prim: Any, name: str, kind: Any, values: Any) -> None:
    UsdGeom.PrimvarsAPI(prim).CreatePrimvar(name, kind, "vertex").Set(values)
