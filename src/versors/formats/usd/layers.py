"""Opening a file's layers, never from the network and by default only from its folder."""

import glob
import io
import os
import posixpath
import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

from versors.errors import FileError
from versors.formats.files import note_input
from versors.formats.usd.library import Ar, Sdf, Usd, UsdUtils
from versors.formats.usd.source import Source

MOST_LAYERS = 100_000

_SCHEME = re.compile(r"[^/\\:\[]{2,}:")  # a single letter is a drive


class Layers:
    """A private copy of a root layer, and the stage that it composes.

    Args:
        file: what to read; `origin` or a copy of it.
        origin: where the file's links start from.

    Attributes:
        links: the root layer's asset paths as they are now, absolute, and as they were written.
        assets: every asset path of every layer, made absolute where it leads anywhere.
    """

    def __init__(self, file: Path, origin: Path, allow_outside: bool) -> None:
        self.file, self.origin, self._allow_outside = file, origin, allow_outside
        self.links: dict[str, str] = {}
        self.assets: set[str] = set()
        self._sought: set[Path] = set()  # where a bare name would be found, if it were there
        self.is_package = origin.suffix.lower() == ".usdz"
        location = _root_of(str(file if self.is_package else origin))
        self.root = self._open(location if self.is_package else str(file), location, self.links)
        waiting, seen = list(self.links), set()
        while waiting:
            for layer in self._layers_at(waiting.pop()):
                if layer not in seen:
                    seen.add(layer)
                    if len(seen) > MOST_LAYERS:
                        raise FileError(f"links to more layers than the limit of {MOST_LAYERS:,}")
                    links: dict[str, str] = {}
                    self._open(_root_of(layer), _root_of(layer), links)
                    waiting += links
        self.stage = Usd.Stage.Open(self.root, Usd.Stage.LoadAll)
        if errors := self.stage.GetCompositionErrors():
            raise FileError(str(errors[0]).replace(self.root.identifier, origin.name))
        for layer in self.stage.GetUsedLayers():
            if not layer.anonymous:
                self.require_allowed(layer.realPath)

    def require_allowed(self, asset: str) -> None:
        """Raise unless the asset may be read."""
        if _SCHEME.match(asset):
            raise FileError(
                f"{asset!r} is not a local file, and nothing is fetched from the network"
            )
        outside = FileError(
            f"cannot read {asset!r}: it is outside the model's folder; if you trust the "
            "file, pass allow_outside=True or --allow-outside"
        )
        if not self.may_look_at(asset):
            raise outside
        for path in files_at(asset):
            inside = path.is_relative_to(self.origin.parent) or path == self.file.resolve()
            if not (inside or self._allow_outside):
                raise outside
            if path.exists() and not path.is_file():
                raise FileError(f"cannot read {asset!r}: it is not a regular file")

    def may_look_at(self, asset: str) -> bool:
        """A UNC path is a file like any other, but even looking for one contacts its server."""
        return not _SCHEME.match(asset) and (
            self._allow_outside or not is_on_another_share(Path(asset), self.origin)
        )

    def note_inputs(self) -> list[Path]:
        """Every file that any layer links to, in any variant, whether or not it is there."""
        used = (layer.realPath for layer in self.stage.GetUsedLayers() if not layer.anonymous)
        assets = filter(self.may_look_at, sorted({*self.assets, *used} - {""}))
        named = (_named_by(Sdf.Layer.SplitIdentifier(asset)[0] or asset) for asset in assets)
        files = [*(Path(path) for paths in named for path in paths), *self._sought]
        for file in files:
            note_input(file)
        return files

    def _open(self, identifier: str, location: str, links: dict[str, str]) -> Any:
        """Anonymous, since USD would share a named layer with whoever else has it open."""
        layer = Sdf.Layer.OpenAsAnonymous(identifier)
        if not layer:
            raise FileError(f"USD cannot read {Path(location).name!r}")
        for asset in layer.GetCompositionAssetDependencies():
            if Sdf.VariableExpression.IsExpression(asset):
                raise FileError(f"links to {asset!r}, an expression; flatten the stage first")

        def anchor(asset: str) -> str:
            absolute = _anchored(asset, location)
            links[absolute] = asset
            found = not asset or _SCHEME.match(asset) or Path(absolute).anchor
            if not (found or Ar.IsPackageRelativePath(location)):
                self._sought.add(Path(location).parent / Ar.SplitPackageRelativePathOuter(asset)[0])
            return absolute

        UsdUtils.ModifyAssetPaths(layer, anchor, keepEmptyPathsInArrays=True)
        self.assets.update(links)
        return layer

    def _layers_at(self, asset: str) -> list[str]:
        """Nothing for a texture, or for a missing layer, which matters only if it is composed."""
        path = Sdf.Layer.SplitIdentifier(asset)[0]
        if not path or not Sdf.FileFormat.FindByExtension(path):
            return []
        self.require_allowed(path)
        found = _matches(path) or [str(Ar.GetResolver().Resolve(path))]
        return list(filter(None, found))


@contextmanager
def reopened(source: Source) -> Iterator[Layers]:
    """The file as it was when it was loaded, with the layers that it links to as they are now."""
    with tempfile.TemporaryDirectory(prefix="versors-", ignore_cleanup_errors=True) as folder:
        copy = Path(folder, f"loaded{source.path.suffix.lower()}")
        copy.write_bytes(source.content)
        yield Layers(copy, source.path, source.allow_outside)


def files_at(asset: str) -> list[Path]:
    """The real files behind an asset path: its package, or all that its template stands for."""
    return [Path(os.path.realpath(path)) for path in _named_by(asset)]


def is_on_another_share(path: PurePath, origin: PurePath) -> bool:
    return path.drive.startswith("\\\\") and path.drive.casefold() != origin.drive.casefold()


def _named_by(asset: str) -> list[str]:
    outer = Ar.SplitPackageRelativePathOuter(asset)[0]
    if not os.path.isabs(outer):  # noqa: PTH117
        outer = str(Ar.GetResolver().Resolve(outer))  # on the search path
    return [path for path in (outer, *_matches(outer)) if path]


def read_asset(asset: str) -> bytes:
    resolver = Ar.GetResolver()
    resolved = resolver.Resolve(asset)
    opened = resolved and resolver.OpenAsset(resolved)
    if not opened:
        raise FileError(f"cannot read {asset!r}")
    with opened:
        return bytes(opened.GetBuffer())


def entries(package: bytes) -> list[str]:
    """The files in a .usdz. The first is its root layer."""
    try:
        with zipfile.ZipFile(io.BytesIO(package)) as archive:
            found = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
    except (zipfile.BadZipFile, NotImplementedError) as error:
        raise FileError(f"a .usdz must be a zip archive: {error}") from None
    if not found:
        raise FileError("a .usdz must hold a layer, got an empty archive")
    return found


def _matches(template: str) -> list[str]:
    """Value clips number their files with #, and tiled textures with <UDIM>."""
    pattern = glob.escape(template).replace("#", "*").replace("<UDIM>", "*")
    return glob.glob(pattern) if "*" in pattern else []  # noqa: PTH207


def _root_of(layer: str) -> str:
    if not layer.rstrip("]").lower().endswith(".usdz"):
        return layer
    return str(Ar.JoinPackageRelativePath(layer, entries(read_asset(layer))[0]))


def _anchored(asset: str, location: str) -> str:
    """As USD resolves it: beside its layer, and failing that a bare name is searched for."""
    if not asset or _SCHEME.match(asset) or Path(asset).is_absolute():
        return asset
    outer, inner = Ar.SplitPackageRelativePathOuter(asset)
    if inner:
        return str(Ar.JoinPackageRelativePath(_anchored(outer, location), inner))
    package, layer = Ar.SplitPackageRelativePathInner(location)
    if layer:
        beside = posixpath.join(posixpath.dirname(layer), asset)
        places = [
            Ar.JoinPackageRelativePath(package, posixpath.normpath(p)) for p in (beside, asset)
        ]
    else:
        places = [os.path.normpath(Path(location).parent / asset)]
    if asset.startswith(("./", "../")) or "#" in asset or "<UDIM>" in asset:
        return str(places[0])
    return next((place for place in places if Ar.GetResolver().Resolve(place)), asset)
