"""Writing a layer as a file or a package, atomically, with its links still leading somewhere."""

import os
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from versors.errors import FileError
from versors.formats import images
from versors.formats.files import replacing
from versors.formats.temporary import temporary_folder
from versors.formats.usd.layers import Layers, entries, files_at, read_asset
from versors.formats.usd.library import Ar, Sdf, UsdGeom, UsdUtils, diagnosed
from versors.formats.usd.names import identifier
from versors.formats.usd.source import Space


@contextmanager
def staging(path: Path) -> Iterator[Path]:
    """A name for USD to write to, in a folder of its own. That file then takes the place of `path`.

    USD opens files itself, and picks their format by the suffix. Images that are left beside the
    file go beside `path`, unless it is a package.
    """
    with (
        replacing(path) as file,
        temporary_folder(path.resolve().parent) as folder,
    ):
        staged = folder / (identifier(path.stem) + path.suffix.lower())
        with diagnosed():
            yield staged
        for image in staged.parent.iterdir() if staged.suffix != ".usdz" else ():
            if image.suffix in images.SUFFIXES.values():
                with replacing(path.with_name(image.name)) as copy:
                    copy.write(image.read_bytes())
        with staged.open("rb") as finished:
            shutil.copyfileobj(finished, file, 2**20)


def describe_stage(stage: Any, root: Any, space: Space, rate: float) -> None:
    stage.SetDefaultPrim(root)
    UsdGeom.SetStageUpAxis(stage, space.up_axis)
    UsdGeom.SetStageMetersPerUnit(stage, space.metres_per_unit)
    stage.SetTimeCodesPerSecond(rate)
    stage.SetFramesPerSecond(rate)


def store(layer: Any, staged: Path) -> None:
    """A package gets a copy of all that the layer links to."""
    loose = staged.with_suffix(".usdc") if staged.suffix == ".usdz" else staged
    require_written(layer.Export(str(loose)))
    if loose != staged:
        pack(loose, staged)


def pack(loose: Path, staged: Path) -> None:
    require_written(UsdUtils.CreateNewUsdzPackage(str(loose), str(staged)))
    _require_whole(staged)


def _require_whole(package: Path) -> None:
    """USD reports success even if the disk filled up while it wrote a package."""
    try:
        with zipfile.ZipFile(package) as archive:
            require_written(archive.namelist() and archive.testzip() is None)
    except zipfile.BadZipFile:
        raise FileError("USD could not write all of it; is the disk full?") from None


def store_copy(layers: Layers, staged: Path, path: Path) -> None:
    """Store a loaded root layer, whose links were made absolute, for use at `path`."""
    target, folder = path.resolve(), path.parent.resolve()
    linked = (a for a in layers.assets if Path(a).is_absolute() and layers.may_look_at(a))
    if any(target in files_at(asset) for asset in linked):
        raise FileError("the loaded file links to this one, which would be lost; choose another")
    if (
        layers.is_package
        and layers.links
        and staged.suffix != ".usdz"
        and not layers.origin.exists()
    ):
        raise FileError(f"it would link into {layers.origin}, which is gone; write .usdz")
    if staged.suffix == ".usdz" and layers.is_package:
        _relink(layers, layers.links)
        return _repack(layers, staged)
    if staged.suffix == ".usdz":
        for asset in filter(None, layers.assets):
            layers.require_allowed(asset)
            if not any(file.exists() for file in files_at(asset)):
                raise FileError(
                    f"a .usdz holds all that it links to, and {asset!r} is missing; write .usdc"
                )
    elif layers.is_package or folder != layers.origin.parent:
        _relink(layers, {link: _seen_from(folder, link, layers) for link in layers.links})
    else:
        _relink(layers, layers.links)
    return store(layers.root, staged)


def _relink(layers: Layers, links: dict[str, str]) -> None:
    layers.stage = None  # or it would compose each change
    UsdUtils.ModifyAssetPaths(
        layers.root, lambda link: links.get(link, link), keepEmptyPathsInArrays=True
    )


def _seen_from(folder: Path, link: str, layers: Layers) -> str:
    if link == layers.links[link]:
        return link
    outer, inner = Ar.SplitPackageRelativePathOuter(link)
    file = layers.origin if Path(outer) == layers.file else Path(outer)
    moved = file.as_posix()
    if file.anchor == folder.anchor:
        moved = Path(os.path.relpath(file, folder)).as_posix()
        moved = moved if moved.startswith("../") else f"./{moved}"
    return str(Ar.JoinPackageRelativePath(moved, inner)) if inner else moved


def _repack(layers: Layers, staged: Path) -> None:
    root, *others = entries(layers.file.read_bytes())
    part = staged.with_name("part" + Path(root).suffix)
    require_written(layers.root.Export(str(part)))
    with Sdf.ZipFileWriter.CreateNew(str(staged)) as package:
        require_written(package.AddFile(str(part), root))
        for name in others:
            part.write_bytes(read_asset(Ar.JoinPackageRelativePath(str(layers.file), name)))
            require_written(package.AddFile(str(part), name))
    _require_whole(staged)


def require_written(succeeded: object) -> None:
    if not succeeded:
        raise FileError("USD could not write it")
