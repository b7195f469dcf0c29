"""Importing what only some jobs need."""

import importlib
from typing import Any

from versors.errors import MissingExtraError

_PACKAGES = {
    "dask": "distributed",
    "draco": "DracoPy",
    "images": "pillow",
    "meshopt": "meshopt",
    "plot": "matplotlib",
    "tensors": "array-api-compat",
    "usd": "usd-core",
}


def require(module: str, extra: str, job: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        absent = isinstance(error, ModuleNotFoundError) and (
            str(error.name).partition(".")[0] == module.partition(".")[0]
        )
        if not absent:  # installing it would change nothing
            raise MissingExtraError(
                f'{job} needs the "{extra}" extra, and its package {_PACKAGES[extra]} is '
                f"installed but cannot be imported: {error}"
            ) from error
        raise MissingExtraError(
            f'{job} needs the "{extra}" extra. Install it with `pip install {_PACKAGES[extra]}`, '
            f'or with `pip install ".[{extra}]"` in the Versors source folder'
        ) from None
