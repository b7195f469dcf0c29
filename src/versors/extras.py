"""Importing what only some jobs need."""

import importlib
from typing import Any

from versors.errors import MissingExtraError


def require(module: str, extra: str, job: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise MissingExtraError(
            f'{job} needs the "{extra}" extra. Install it with `pip install ".[{extra}]"` in the '
            f"Versors source folder, or install {module.partition('.')[0]} yourself"
        ) from None
