"""Removing data that has been replaced, such as keys or a fix, so that files do not grow."""

from collections.abc import Iterator

import numpy as np

from versors.formats.fields import Fields
from versors.formats.gltf.document import Bytes, Document, Json, objects

Slot = tuple[Json, str]


def prune(document: Document, before: Json) -> None:
    """Drop the accessors and views that `before` used and `document` does not, and their bytes.

    The others are renumbered, so no unknown extension may be present."""
    json = document.json
    if not (json.get("accessors") and json.get("bufferViews")):
        return
    added = set(range(len(Fields(before).array("accessors")), len(json["accessors"])))
    dead = (_values(_accessor_slots(before)) | added) - _values(_accessor_slots(json))
    views = _values(_view_slots(before)) | _values(_view_slots(json))
    matrices = _values(_accessor_slots({"skins": before.get("skins")}))
    if dead <= matrices and views <= _values(_view_slots(json)):
        return  # too little to renumber for
    _require_sound(Fields(before))
    _remove(json, "accessors", dead, _accessor_slots(json))
    unused = views - _values(_view_slots(json))
    for index, content in enumerate(document.buffers):
        document.buffers[index] = _cut(json, index, content, unused)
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


def _cut(json: Json, buffer: int, content: Bytes | None, unused: set[int]) -> bytes | None:
    """Whole words go, so that everything stays aligned. A word that any other view holds stays."""
    ranges = [
        (k not in unused, part.integer("byteOffset", 0), part.json)
        for k, view in enumerate(Fields(json).children("bufferViews"))
        for part in _parts(view)
        if part.json["buffer"] == buffer
    ]
    if content is None:  # a placeholder need only have room for its views, one after another
        end = 0
        for live, _, owner in ranges:
            if live:
                owner["byteOffset"] = end = end + -end % 4
                end += int(owner["byteLength"])
        json["buffers"][buffer]["byteLength"] = max(end, 1)
        return None
    keep = np.ones(len(content) // 4 + 1, bool)
    for live, start, owner in sorted(ranges, key=lambda entry: entry[0]):
        keep[start // 4 : -(-(start + int(owner["byteLength"])) // 4)] = live
    removed = 4 * np.cumsum(~keep)
    for live, start, owner in ranges:
        if live and (shift := int(removed[start // 4])):
            owner["byteOffset"] = start - shift
    kept: bytes = np.frombuffer(content, np.uint8)[np.repeat(keep, 4)[: len(content)]].tobytes()
    json["buffers"][buffer]["byteLength"] = max(len(kept), 1)
    return kept or b"\0"  # glTF allows no empty buffer


def _remove(json: Json, collection: str, dead: set[int], slots: Iterator[Slot]) -> None:
    references = {(id(owner), key): (owner, key) for owner, key in slots}
    numbers = np.cumsum([k not in dead for k in range(len(json[collection]))]) - 1
    for owner, key in references.values():
        owner[key] = int(numbers[int(owner[key])])
    json[collection] = [item for k, item in enumerate(json[collection]) if k not in dead]


def _values(slots: Iterator[Slot]) -> set[int]:
    return {owner[key] for owner, key in slots if isinstance(owner[key], int | float)}


def _accessor_slots(json: Json) -> Iterator[Slot]:
    for owner in objects([json.get(key) for key in ("meshes", "skins", "animations", "nodes")]):
        yield from (
            (owner, key)
            for key in ("indices", "inverseBindMatrices", "input", "output")
            if isinstance(owner.get(key), int | float)
        )
        if "bufferView" not in owner:  # Draco's attributes are its own numbers
            fields = Fields(owner)
            for named in (fields.child("attributes"), *fields.children("targets")):
                yield from ((named.json, key) for key in named.json if key in named)


def _view_slots(json: Json) -> Iterator[Slot]:
    return (
        (owner, "bufferView")
        for owner in objects(json)
        if isinstance(owner.get("bufferView"), int | float)
    )
