"""What a document's URIs point at: never the network, and by default only the model's folder."""

import base64
import binascii
import os
from pathlib import Path
from urllib.parse import quote, unquote, unquote_to_bytes

from versors.errors import FileError
from versors.formats.files import read_file
from versors.formats.gltf.accessors import BASE_ALLOWANCE
from versors.formats.gltf.document import Bytes
from versors.formats.gltf.fields import Fields

_USES = 16
IMAGE_TYPES = {
    ".avif": "image/avif",
    ".dds": "image/vnd-ms.dds",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".ktx2": "image/ktx2",
    ".png": "image/png",
    ".webp": "image/webp",
}


class Resources:
    def __init__(self, folder: Path, allow_outside: bool) -> None:
        self.folder = Path(os.path.realpath(folder))
        self._allow_outside = allow_outside
        self._files: dict[Path, bytes] = {}
        self._allowance = BASE_ALLOWANCE  # each use of a file may end up as a copy of it

    def read(self, owner: Fields) -> bytes:
        """The content of the `uri` of a buffer or an image."""
        uri = owner.text("uri") or ""
        if is_embedded(uri):
            header, _, payload = uri.partition(",")
            content = unquote_to_bytes(payload.encode(errors="replace"))
            try:
                return base64.b64decode(content) if header.lower().endswith(";base64") else content
            except binascii.Error as error:
                raise owner.error(f"its data URI is not valid base64: {error}") from None
        name = file_name(uri)
        if name is None:
            raise owner.error(
                f"{uri!r} is not a local file, and nothing is fetched from the network"
            )
        try:
            path = Path(os.path.realpath(self.folder / name))
            if not (self._allow_outside or path.is_relative_to(self.folder)):
                raise FileError(
                    "it is outside the model's folder; if you trust the file, "
                    "pass allow_outside=True or --allow-outside"
                )
            if path not in self._files:
                self._files[path] = read_file(path)
                self._allowance += _USES * len(self._files[path])
            self._allowance -= len(self._files[path])
            if self._allowance < 0:
                raise FileError(f"it passes the limit of {_USES} uses of each large file")
        except (OSError, ValueError, FileError) as error:
            raise owner.error(
                f"cannot read {name!r}: {getattr(error, 'strerror', error)}"
            ) from None
        return self._files[path]


def is_embedded(uri: str) -> bool:
    return uri[:5].lower() == "data:"


def file_name(uri: str) -> str | None:
    """The path that `uri` names, or None if it has a scheme or a host."""
    name = unquote(uri).replace("\\", "/")
    scheme, colon, _ = name.split("/")[0].partition(":")
    return None if name.startswith("//") or (colon and len(scheme) > 1) else name


def data_uri(media_type: str, content: Bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def relinked(uri: str, old_folder: Path, new_folder: Path) -> str:
    """A relative link that leaves `old_folder`, as seen from `new_folder`."""
    name = file_name(uri)
    if name is None or not name.startswith("../") or old_folder.anchor != new_folder.anchor:
        return uri
    return quote(Path(os.path.relpath(old_folder / name, new_folder)).as_posix(), errors="replace")
