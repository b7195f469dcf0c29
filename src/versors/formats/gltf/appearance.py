"""How a character's meshes look: base colours, their textures and vertex colours."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from versors.arrays import Floats
from versors.errors import FileError
from versors.formats.fields import Fields
from versors.formats.gltf.accessors import Accessors, Data
from versors.formats.gltf.document import Document
from versors.formats.gltf.reader import Source
from versors.formats.gltf.resources import Resources, is_embedded
from versors.rig.character import Character
from versors.rig.mesh import Mesh

_NEAREST, _REPEAT = 9728, 10497
_WRAPS = (_REPEAT, 33071, 33648)
_logger = logging.getLogger("versors")


@dataclass(frozen=True)
class Texture:
    """An encoded image, and how to sample it. `wrap` holds OpenGL's constants for s and t."""

    image: bytes
    wrap: tuple[int, int]
    smooth: bool


@dataclass(frozen=True)
class Appearance:
    """Colours are linear RGBA. `uvs` come with `texture`, and have its transform applied."""

    color: tuple[float, ...] = (0.55, 0.58, 0.62, 1.0)
    alpha_mode: str = "OPAQUE"
    alpha_cutoff: float = 0.5
    texture: Texture | None = None
    uvs: Floats | None = None
    vertex_colors: Floats | None = None


def appearances(character: Character) -> list[Appearance]:
    """One for each mesh. It is plain grey if its file has no material for it, or a broken one."""
    if not isinstance(character.source, Source):
        return [Appearance()] * len(character.meshes)
    reader = _Reader(character.source)
    return [reader.read(mesh) for mesh in character.meshes]


class _Reader:
    def __init__(self, source: Source) -> None:
        self._document: Document = source.document
        self._root, self._accessors = Fields(source.document.json), Accessors(source.document)
        self._sizes = {(m.node, m.primitive): len(m.skin) for m in source.original.meshes}
        self._found: dict[str, Appearance] = {}
        self._images: dict[int, bytes | None] = {}

    def read(self, mesh: Mesh) -> Appearance:
        if self._sizes.get((mesh.node, mesh.primitive)) != len(mesh.skin):
            return Appearance()
        owner = self._root.item("nodes", mesh.node).follow("mesh", "meshes")
        primitive = owner.item("primitives", mesh.primitive)
        if primitive.place not in self._found:
            try:
                self._found[primitive.place] = self._primitive(primitive, len(mesh.skin))
            except FileError as error:
                _logger.warning("Showing %s in grey: %a", primitive.place, str(error))
                self._found[primitive.place] = Appearance()
        return self._found[primitive.place]

    def _primitive(self, primitive: Fields, vertices: int) -> Appearance:
        attributes = self._accessors.geometry(primitive).attributes
        colors = None
        if "COLOR_0" in attributes:
            given = _per_vertex(attributes["COLOR_0"], vertices, "VEC3", "VEC4")
            colors = np.pad(given, ((0, 0), (0, 4 - given.shape[1])), constant_values=1)
        if "material" not in primitive:
            return Appearance() if colors is None else Appearance((1,) * 4, vertex_colors=colors)

        material = primitive.follow("material", "materials")
        glossy = material.extension("KHR_materials_pbrSpecularGlossiness")
        model = glossy or material.child("pbrMetallicRoughness")
        prefix = "diffuse" if glossy else "baseColor"
        texture = uvs = None
        if f"{prefix}Texture" in model:
            use = model.child(f"{prefix}Texture")
            uvs = _coordinates(use, attributes, vertices)
            texture = None if uvs is None else self._texture(use.follow("index", "textures"))
        return Appearance(
            tuple(_numbers(model, f"{prefix}Factor", 1, 1, 1, 1)),
            material.choice("alphaMode", ("OPAQUE", "MASK", "BLEND"), "OPAQUE"),
            material.number("alphaCutoff", 0.5),
            texture,
            uvs if texture else None,
            colors,
        )

    def _texture(self, texture: Fields) -> Texture | None:
        owner = texture
        if "source" not in texture:
            owner = texture.extension("EXT_texture_webp", "EXT_texture_avif") or texture
        if "source" not in owner:
            return None
        index = owner.index("source", "images")
        if index not in self._images:
            self._images[index] = self._image(index)
        if not (image := self._images[index]):
            return None
        sampler = texture.follow("sampler", "samplers") if "sampler" in texture else Fields({})
        s, t = (sampler.choice(key, _WRAPS, _REPEAT) for key in ("wrapS", "wrapT"))
        return Texture(image, (s, t), sampler.json.get("magFilter") != _NEAREST)

    def _image(self, index: int) -> bytes | None:
        """Separate files were read with the document, under its rules on where they may be."""
        image = self._root.item("images", index)
        if index in self._document.images:
            return self._document.images[index][1]
        if "bufferView" in image:
            return bytes(self._accessors.view(image.follow("bufferView", "bufferViews")))
        if is_embedded(image.text("uri") or ""):
            return Resources(Path(), allow_outside=False).read(image)
        return None


def _coordinates(use: Fields, attributes: dict[str, Data], vertices: int) -> Floats | None:
    transform = use.extension("KHR_texture_transform") or Fields({})
    name = f"TEXCOORD_{transform.integer('texCoord', use.integer('texCoord', 0))}"
    if name not in attributes:
        return None
    angle = transform.number("rotation", 0)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    scaled = _per_vertex(attributes[name], vertices, "VEC2") * _numbers(transform, "scale", 1, 1)
    moved: Floats = scaled @ turn + _numbers(transform, "offset", 0, 0)
    return moved


def _per_vertex(data: Data, vertices: int, *types: str) -> Floats:
    if len(data.rows) != vertices:
        raise data.accessor.error(f"must have {vertices} elements, got {len(data.rows)}")
    return data.floats(*types)


def _numbers(owner: Fields, key: str, *default: float) -> list[float]:
    return list(map(float, owner.numbers(key, len(default)) if key in owner else default))
