"""Documents to and from the bytes of a .gltf or GLB file."""

import json
import os
import struct
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from versors.errors import FileError
from versors.formats import access_log
from versors.formats.fields import Fields
from versors.formats.files import read_file, replacing
from versors.formats.gltf import resources
from versors.formats.gltf.document import MESHOPT, Bytes, Document
from versors.formats.gltf.extensions import require_supported

MOST_NESTING = 200

_HEADER, _CHUNK = struct.Struct("<4sII"), struct.Struct("<II")
_MAGIC, _JSON, _BIN = b"glTF", 0x4E4F534A, 0x004E4942


def read_document(path: Path, allow_outside: bool) -> Document:
    with access_log.recording({}) as touched:
        return replace(_read_document(path, allow_outside), files=tuple(touched.inputs))


def _read_document(path: Path, allow_outside: bool) -> Document:
    content = read_file(path)
    chunks = _split_chunks(content) if content.startswith(_MAGIC) else [(_JSON, content)]
    root = Fields(_parse_json(chunks.pop(0)[1]))
    require_supported(root)
    binary = chunks.pop(0)[1] if chunks and chunks[0][0] == _BIN else None

    files = resources.Resources(path.parent, allow_outside)
    buffers: list[Bytes | None] = [
        _read_buffer(buffer, files, None if index else binary)
        for index, buffer in enumerate(root.children("buffers"))
    ]
    images = {}
    for index, image in enumerate(root.children("images")):
        uri = image.text("uri") or ""
        if resources.is_embedded(uri):
            continue
        # Skinning needs no image, and saving keeps the link.
        with suppress(FileError, OSError, ValueError):
            files.locate(uri)
            media_type = resources.IMAGE_TYPES.get(PurePosixPath(uri).suffix.lower())
            if media_type:
                images[index] = media_type, files.read(image)
    return Document(root.json, buffers, images, chunks, files.folder)


def write_document(document: Document, path: Path) -> None:
    """Write one self-contained file. `document` is changed to match it."""
    binary = path.suffix.lower() != ".gltf"
    if document.chunks and not binary:
        raise FileError("the GLB has extra chunks that .gltf cannot hold; save it as .glb")
    _place_images(document, Path(os.path.realpath(path.parent)), binary)
    chunks: list[tuple[int, Bytes]] = []
    for index, content in enumerate(document.buffers):
        buffer = document.json["buffers"][index]
        if content is not None and binary and index == 0:
            buffer.pop("uri", None)
            chunks.append((_BIN, content))
        elif content is not None:
            buffer["uri"] = resources.data_uri("application/octet-stream", content)
    text = (
        json.dumps(document.json, separators=(",", ":"))
        if binary
        else json.dumps(document.json, indent=1)
    )
    parts = (
        _join_chunks([(_JSON, text.encode()), *chunks, *document.chunks])
        if binary
        else [text.encode()]
    )
    with replacing(path) as file:
        file.writelines(parts)


def _split_chunks(content: bytes) -> list[tuple[int, bytes]]:
    if len(content) < _HEADER.size:
        raise FileError(f"truncated: a GLB header has {_HEADER.size} bytes, got {len(content)}")
    _, version, length = _HEADER.unpack_from(content)
    if version != 2:
        raise FileError(f"the GLB header must give version 2, got {version}")
    if length > len(content):
        raise FileError(f"truncated: the GLB header promises {length} bytes, got {len(content)}")
    chunks: list[tuple[int, bytes]] = []
    start = _HEADER.size
    while start + _CHUNK.size <= length:
        size, kind = _CHUNK.unpack_from(content, start)
        start += _CHUNK.size
        if start + size > length:
            raise FileError(
                f"truncated: GLB chunk {len(chunks)} promises {size} bytes, got {length - start}"
            )
        if size:
            chunks.append((kind, content[start : start + size]))
        start += size
    if not chunks or chunks[0][0] != _JSON:
        raise FileError("the first chunk of a GLB must be JSON")
    chunks[0] = _JSON, chunks[0][1].rstrip(b"\0")  # some exporters pad with zeros
    return chunks


def _join_chunks(chunks: list[tuple[int, Bytes]]) -> list[Bytes]:
    parts: list[Bytes] = []
    for kind, content in chunks:
        padding = (b" " if kind == _JSON else b"\0") * (-len(content) % 4)
        parts += [_CHUNK.pack((len(content) + len(padding)) % 2**32, kind), content, padding]
    length = _HEADER.size + sum(map(len, parts))
    if length >= 2**32:
        raise FileError(f"a GLB holds under 4 GiB, and this one needs {length:,} bytes")
    return [_HEADER.pack(_MAGIC, 2, length), *parts]


def _parse_json(text: bytes) -> Any:
    too_deep = FileError(f"the JSON nests deeper than the limit of {MOST_NESTING} levels")
    if not text.strip():
        raise FileError("the file is empty or truncated")
    if text.startswith(b"version https://git-lfs"):
        raise FileError("this is a Git LFS pointer, not the model; run `git lfs pull`")
    try:
        level = [value := json.loads(text)]
    except UnicodeDecodeError as error:
        raise FileError(
            f"neither a GLB nor JSON in UTF-8, as glTF requires: see byte {error.start}"
        ) from None
    except ValueError as error:
        raise FileError(f"the JSON is broken or truncated: {error}") from None
    except RecursionError:
        raise too_deep from None
    for _ in range(MOST_NESTING + 1):
        level = [
            item
            for parent in level
            if type(parent) in (dict, list)
            for item in (parent.values() if type(parent) is dict else parent)
        ]
    if level:
        raise too_deep
    return value


def _read_buffer(buffer: Fields, files: resources.Resources, binary: bytes | None) -> bytes | None:
    length = buffer.integer("byteLength")
    meshopt = buffer.extension(*MESHOPT)
    try:
        content = files.read(buffer) if "uri" in buffer else binary
    except FileError:
        if not (meshopt and meshopt.json.get("fallback")):
            raise
        content = None
    if content is not None and len(content) < length:
        raise buffer.error(f"truncated: byteLength is {length}, but there are {len(content)} bytes")
    return None if content is None else content[:length]


def _place_images(document: Document, folder: Path, binary: bool) -> None:
    """Embed the image files, unless a .gltf stays beside them."""
    if document.folder is None or (folder == document.folder and not binary):
        return
    for index, image in enumerate(document.json.get("images") or []):
        if index not in document.images:
            if image.get("uri"):
                image["uri"] = resources.relinked(image["uri"], document.folder, folder)
        elif binary:
            del image["uri"]
            image["mimeType"], content = document.images[index]
            image["bufferView"] = document.add_view(content)
        else:
            image["uri"] = resources.data_uri(*document.images[index])
