"""JSON objects that check each field as it is read, and know their place for the error."""

from __future__ import annotations

import reprlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from versors.arrays import Floats
from versors.errors import FileError, InvalidInputError

_LARGEST_FLOAT = float(np.finfo(np.float32).max)


class Fields:
    """One object of a JSON document. A null counts as a missing field."""

    __slots__ = ("json", "place", "root")

    def __init__(self, json: Any, place: str = "", root: Fields | None = None) -> None:
        if not isinstance(json, dict):
            raise FileError(f"{place or 'the JSON'} must be an object, got {reprlib.repr(json)}")
        self.json: dict[str, Any] = json
        self.place = place
        self.root = root or self

    def __contains__(self, key: str) -> bool:
        return self.json.get(key) is not None

    def error(self, problem: str) -> FileError:
        return FileError(f"{self.place}: {problem}" if self.place else problem)

    @contextmanager
    def naming(self) -> Iterator[None]:
        """Report a bad array as a fault of this object."""
        try:
            yield
        except InvalidInputError as error:
            raise self.error(str(error)) from None

    def integer(self, key: str, default: int | None = None, least: int = 0) -> int:
        value: Any = self.json.get(key)
        value = default if value is None else value
        if type(value) is int and least <= value < 2**53:
            return value
        if not _is_whole(value) or not least <= value < 2**53:
            raise self._unexpected(key, f"a whole number from {least} up", value)
        return int(value)

    def number(self, key: str, default: float | None = None) -> float:
        value: Any = self.json[key] if key in self else default
        if type(value) not in (int, float) or not abs(value) <= _LARGEST_FLOAT:
            raise self._unexpected(key, "a finite number", value)
        return float(value)

    def text(self, key: str) -> str | None:
        value = self.json.get(key)
        if value is not None and not isinstance(value, str):
            raise self._unexpected(key, "a string", value)
        return value

    def choice(self, key: str, choices: Collection[Any], default: Any = None) -> Any:
        if (value := self.json.get(key)) is None:
            value = default
        if isinstance(value, (list, dict)) or value not in choices:
            raise self._unexpected(key, f"one of {', '.join(map(str, choices))}", value)
        return value

    def array(self, key: str) -> list[Any]:
        value = self.json.get(key)
        if isinstance(value, list):
            return value
        if value is not None:
            raise self._unexpected(key, "an array", value)
        return []

    def numbers(self, key: str, count: int | None = None) -> Floats:
        values = self.array(key)
        finite = all(type(x) in (int, float) and abs(x) <= _LARGEST_FLOAT for x in values)
        if not finite or count not in (None, len(values)):
            raise self._unexpected(key, f"{count or 'all'} finite numbers", values)
        return np.array(values, np.float32)

    def rows(self, key: str, count: int, width: int) -> Floats:
        """(count, width) from an array of arrays."""
        if len(rows := self.array(key)) != count:
            raise self._unexpected(key, f"{count} arrays of {width} finite numbers", rows)
        each = Fields({f"{key}[{k}]": row for k, row in enumerate(rows)}, self.place, self.root)
        return np.array([each.numbers(name, width) for name in each.json])

    def child(self, key: str) -> Fields:
        """The object at `key`, or an empty one."""
        return Fields(self.json[key] if key in self else {}, self._place(key), self.root)

    def children(self, key: str) -> list[Fields]:
        place, root = self._place(key), self.root
        return [Fields(each, f"{place}[{k}]", root) for k, each in enumerate(self.array(key))]

    def item(self, key: str, index: int) -> Fields:
        return Fields(self.array(key)[index], f"{self._place(key)}[{index}]", self.root)

    def extension(self, *names: str) -> Fields | None:
        if "extensions" not in self:
            return None
        extensions = self.child("extensions")
        return next((extensions.child(name) for name in names if name in extensions), None)

    def index(self, key: str, collection: str) -> int:
        """A position in the document's `collection`."""
        return self._within(key, self.json.get(key), collection)

    def indices(self, key: str, collection: str) -> list[int]:
        return [self._within(f"{key}[{k}]", x, collection) for k, x in enumerate(self.array(key))]

    def follow(self, key: str, collection: str) -> Fields:
        index, root = self._within(key, self.json.get(key), collection), self.root
        return Fields(root.json[collection][index], f"{root._place(collection)}[{index}]", root)

    def _within(self, key: str, value: Any, collection: str) -> int:
        count = len(self.root.array(collection))
        if type(value) is int and 0 <= value < count:
            return value
        if not _is_whole(value) or not 0 <= value < count:
            raise self._unexpected(key, f"the index of one of the {count} {collection}", value)
        return int(value)

    def _place(self, key: str) -> str:
        return f"{self.place}.{key}" if self.place else key

    def _unexpected(self, key: str, expected: str, value: Any) -> FileError:
        found = "nothing" if value is None else reprlib.repr(value)
        return FileError(f"{self._place(key)} must be {expected}, got {found}")


def _is_whole(value: Any) -> Any:
    """The specification lets an integer be written as 2.0 or 2e0."""
    return type(value) is int or (type(value) is float and value.is_integer())
