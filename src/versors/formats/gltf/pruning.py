"""Removing data that has been replaced, such as keys or a fix, so that files do not grow."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from versors.formats.gltf.document import Document, Json
from versors.formats.gltf.fields import Fields

Slot = tuple[Json, str]


_UNDERSTOOD = re.compile(
    r"(KHR|EXT)_(materials|texture|lights)_\w+|KHR_(mesh_quantization|draco_mesh_compression)"
    r"|KHR_animation_pointer|EXT_mesh_gpu_instancing|VRM|VRMC_\w+"
)


def can_renumber(json: Json) -> bool:
    """Whether no extension might refer to an accessor or a view in a way that we do not know."""
    return all(_UNDERSTOOD.fullmatch(str(name)) for name in Fields(json).array("extensionsUsed"))


def prune(document: Document, before: Json) -> None:
    """Drop the accessors that `before` used and `document` does not, and their bytes."""
    json = document.json
    if not (json.get("accessors") and json.get("bufferViews")):
        return
    _require_sound(Fields(before))
    dead = _values(_accessor_slots(before)) - _values(_accessor_slots(json))
    views = _values(_view_slots(json))
    _remove(json, "accessors", dead, _accessor_slots(json))
    unused = views - _values(_view_slots(json))
    if any("extensions" in json["bufferViews"][view] for view in unused):
        return  # compressed by another tool since
    for index, content in enumerate(document.buffers):
        if content is not None:
            document.buffers[index] = _cut(json, index, bytes(content), unused)
    _remove(json, "bufferViews", unused, _view_slots(json))


def _require_sound(root: Fields) -> None:
    """Reading checks only what it uses, and pruning goes through the rest too."""
    slots = {"accessors": _accessor_slots(root.json), "bufferViews": _view_slots(root.json)}
    for collection, found in slots.items():
        for owner, key in found:
            Fields(owner, "", root).index(key, collection)
    for part in (part for view in root.children("bufferViews") for part in _parts(view)):
        end = part.integer("byteOffset", 0) + part.integer("byteLength")
        if end > (length := part.follow("buffer", "buffers").integer("byteLength")):
            raise part.error(f"ends at byte {end}, past the {length} of its buffer")


def _parts(view: Fields) -> list[Fields]:
    """The view and its extensions, as far as they lie in a buffer."""
    extensions = view.child("extensions")
    return [part for part in (view, *map(extensions.child, extensions.json)) if "buffer" in part]


def _cut(json: Json, buffer: int, content: bytes, unused: set[int]) -> bytes:
    """Whole words go, so that everything stays aligned. A word that any other view holds stays."""
    keep = np.ones(len(content) // 4 + 1, bool)
    ranges = [
        (k not in unused, part.integer("byteOffset", 0), part.json)
        for k, view in enumerate(Fields(json).children("bufferViews"))
        for part in _parts(view)
        if part.json["buffer"] == buffer
    ]
    for live, start, owner in sorted(ranges, key=lambda entry: entry[0]):
        keep[start // 4 : -(-(start + int(owner["byteLength"])) // 4)] = live
    removed = 4 * np.cumsum(~keep)
    for live, start, owner in ranges:
        if live and (shift := int(removed[start // 4])):
            owner["byteOffset"] = start - shift
    kept: bytes = np.frombuffer(content, np.uint8)[np.repeat(keep, 4)[: len(content)]].tobytes()
    json["buffers"][buffer]["byteLength"] = len(kept)
    return kept


def _remove(json: Json, collection: str, dead: set[int], slots: Iterator[Slot]) -> None:
    references = {(id(owner), key): (owner, key) for owner, key in slots}
    numbers = np.cumsum([k not in dead for k in range(len(json[collection]))]) - 1
    for owner, key in references.values():
        owner[key] = int(numbers[int(owner[key])])
    json[collection] = [item for k, item in enumerate(json[collection]) if k not in dead]


def _values(slots: Iterator[Slot]) -> set[int]:
    return {int(owner[key]) for owner, key in slots}


def _accessor_slots(json: Json) -> Iterator[Slot]:
    for owner in _objects([json.get(key) for key in ("meshes", "skins", "animations", "nodes")]):
        yield from (
            (owner, key)
            for key in ("indices", "inverseBindMatrices", "input", "output")
            if isinstance(owner.get(key), int)
        )
        if "bufferView" not in owner:  # Draco's attributes are its own numbers
            fields = Fields(owner)
            for named in (fields.child("attributes"), *fields.children("targets")):
                yield from ((named.json, key) for key in named.json if key in named)


def _view_slots(json: Json) -> Iterator[Slot]:
    return (
        (owner, "bufferView")
        for owner in _objects(json)
        if isinstance(owner.get("bufferView"), int)
    )


def _objects(value: Any) -> Iterator[Json]:
    """Every object within, apart from extras."""
    if isinstance(value, dict):
        yield value
        value = [item for key, item in value.items() if key != "extras"]
    if isinstance(value, list):
        for item in value:
            if isinstance(item, dict | list):
                yield from _objects(item)
