"""How a character's meshes look: base colours and their textures, from and to UsdPreviewSurface."""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from versors.arrays import Floats
from versors.errors import VersorsError
from versors.formats.files import warn
from versors.formats.gltf.appearance import Appearance, Texture
from versors.formats.looks import appearances
from versors.formats.sides import double_sided
from versors.formats.usd import library
from versors.formats.usd.layers import Layers, read_asset, reopened
from versors.formats.usd.library import Gf, Sdf, UsdGeom, UsdShade, Vt
from versors.formats.usd.names import Children
from versors.formats.usd.source import Source, Surface
from versors.formats.usd.storing import IMAGE_SUFFIXES
from versors.rig.character import Character
from versors.rig.mesh import Mesh

_WRAPS = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
_TYPES = Sdf.ValueTypeNames
_logger = logging.getLogger("versors")


def read_looks(character: Character, source: Source) -> list[Appearance]:
    """One for each mesh. It is plain grey if it has no colour, or one that cannot be read."""
    looks, images = [], dict[str, bytes]()
    with library.diagnosed(), reopened(source) as layers:
        for mesh in character.meshes:
            look, surface = Appearance(), source.surfaces.get(mesh.node)
            if surface and len(surface.points) == len(mesh.skin):
                try:
                    look = _read(layers, surface, images)
                except VersorsError as error:
                    _logger.warning("Showing %s in grey: %a", surface.path, str(error))
            looks.append(look)
    return looks


def _read(layers: Layers, surface: Surface, images: dict[str, bytes]) -> Appearance:
    prim = layers.stage.GetPrimAtPath(surface.path)
    plain = Appearance(uvs=None if surface.uvs is None else _flipped(surface.uvs))
    if not prim:
        return plain
    binding = UsdShade.MaterialBindingAPI(prim)
    subsets = binding.GetMaterialBindSubsets()
    if len(subsets) == 1:
        binding = UsdShade.MaterialBindingAPI(subsets[0].GetPrim())
    material = binding.ComputeBoundMaterial(UsdShade.Tokens.preview)[0]
    shader = material and material.ComputeSurfaceSource()[0]
    attribute = shader and _source_of(shader, "diffuseColor")
    if not attribute:
        colors = library.floats(UsdGeom.Gprim(prim).GetDisplayColorAttr(), "count", 3)
        if colors is None or len(colors) != 1:
            return plain
        return replace(plain, color=(*colors[0].tolist(), 1.0))
    if (color := library.floats(attribute, 3)) is not None:
        return replace(plain, color=(*color.tolist(), 1.0))

    reader = UsdShade.Shader(attribute.GetPrim())
    file, scale = (_source_of(reader, name) for name in ("file", "scale"))
    asset = file and file.Get(library.EARLIEST)
    if plain.uvs is None or not isinstance(asset, Sdf.AssetPath) or not asset.path:
        return plain
    path = asset.resolvedPath or asset.path
    if path not in images:
        layers.require_allowed(path)
        images[path] = read_asset(path)
    modes = (wrap and wrap.Get() for wrap in (_source_of(reader, f"wrap{axis}") for axis in "ST"))
    s, t = (next((k for k, name in _WRAPS.items() if name == mode), 10497) for mode in modes)
    factor = library.floats(scale, 4)
    tint = (1.0,) * 4 if factor is None else tuple(factor.tolist())
    return replace(plain, color=tint, texture=Texture(images[path], (s, t), smooth=True))


def _source_of(shader: Any, name: str) -> Any:
    """The attribute that holds an input's value, or the output that computes it."""
    given = shader.GetInput(name)
    return next(iter(given.GetValueProducingAttributes()), None) if given else None


def _flipped(uvs: Floats) -> Floats:
    """USD counts up from an image's bottom, and glTF down from its top."""
    return np.column_stack([uvs[:, 0], 1 - uvs[:, 1]]).astype(np.float32)


def write_looks(root: Any, character: Character, prims: Mapping[Mesh, Any], draft: Path) -> None:
    """Images go beside `draft`. They are named by their content, so they replace no other."""
    looks = dict(zip(character.meshes, appearances(character), strict=True))
    scope, materials, files = None, dict[Any, Any](), dict[bytes, str]()
    both_sides = double_sided(character)
    for mesh, prim in prims.items():
        look = looks[mesh]
        if mesh in both_sides:
            UsdGeom.Gprim(prim).CreateDoubleSidedAttr(True)
        if look.uvs is not None:
            st = UsdGeom.PrimvarsAPI(prim).CreatePrimvar("st", _TYPES.TexCoord2fArray, "vertex")
            st.Set(Vt.Vec2fArray.FromNumpy(_flipped(look.uvs)))
        if look.vertex_colors is not None:
            colors = look.vertex_colors[:, :3] * np.array(look.color[:3])
            UsdGeom.Gprim(prim).CreateDisplayColorPrimvar("vertex").Set(library.as_vectors(colors))
        if not look.texture and (look.vertex_colors is not None or look.color == Appearance.color):
            continue
        image = look.texture.image if look.texture else b""
        if image and image not in files:
            suffix = IMAGE_SUFFIXES.get(image[:2])
            digest = hashlib.sha256(image).hexdigest()[:12]
            files[image] = f"./{draft.stem}-{digest}{suffix}" if suffix else ""
            if suffix:
                (draft.parent / files[image]).write_bytes(image)
        if (key := (look.color, look.texture)) not in materials:
            scope = scope or Children(Children(root).add("Scope", "Materials"))
            materials[key] = _material(
                scope.add("Material", prim.GetName()), look, files.get(image)
            )
        UsdShade.MaterialBindingAPI.Apply(prim).Bind(materials[key])
    if not all(files.values()):
        warn("textures other than PNG and JPEG are left out, since USD's readers do not take them")


def _material(prim: Any, look: Appearance, file: str | None) -> Any:
    material, children = UsdShade.Material(prim), Children(prim)

    def shader(kind: str) -> Any:
        added = UsdShade.Shader(children.add("Shader", kind.removeprefix("Usd")))
        added.CreateIdAttr(kind)
        return added

    surface = shader("UsdPreviewSurface")
    material.CreateSurfaceOutput().ConnectToSource(surface.CreateOutput("surface", _TYPES.Token))
    diffuse = surface.CreateInput("diffuseColor", _TYPES.Color3f)
    if not (file and look.texture):
        diffuse.Set(Gf.Vec3f(*look.color[:3]))
        return material
    coordinates, texture = shader("UsdPrimvarReader_float2"), shader("UsdUVTexture")
    coordinates.CreateInput("varname", _TYPES.String).Set("st")
    texture.CreateInput("st", _TYPES.Float2).ConnectToSource(
        coordinates.CreateOutput("result", _TYPES.Float2)
    )
    texture.CreateInput("file", _TYPES.Asset).Set(file)
    texture.CreateInput("scale", _TYPES.Float4).Set(Gf.Vec4f(*look.color))
    for axis, wrap in zip("ST", look.texture.wrap, strict=True):
        texture.CreateInput(f"wrap{axis}", _TYPES.Token).Set(_WRAPS[wrap])
    diffuse.ConnectToSource(texture.CreateOutput("rgb", _TYPES.Float3))
    return material
