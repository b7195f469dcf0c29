"""Named fields in a row of float64, for kernels that keep state between calls."""

from typing import Any

from versors.arrays import CACHE_LINE
from versors.engine.cpu.memory import Buffer

_LINE = CACHE_LINE // 8


class Field:
    """One number, or a tuple of `size`. On the class, `place` indexes the same row in NumPy."""

    def __init__(self, size: int = 1) -> None:
        self.size = size

    def __set_name__(self, owner: type["Record"], name: str) -> None:
        self.start = owner.SIZE
        owner.SIZE = self.start + self.size
        self.place = self.start if self.size == 1 else slice(self.start, owner.SIZE)

    def __get__(self, record: "Record | None", owner: type) -> Any:
        if record is None:
            return self
        values = tuple(record.row[self.start + k] for k in range(self.size))
        return values[0] if self.size == 1 else values

    def __set__(self, record: "Record", value: Any) -> None:
        """A single value fills the field."""
        values = value if isinstance(value, tuple) else (value,) * self.size
        for k, x in zip(range(self.size), values, strict=True):
            record.row[self.start + k] = record.row[self.start + k].like(x)


class Part(Field):
    """A record within a record."""

    def __init__(self, kind: type["Record"]) -> None:
        super().__init__(kind.SIZE)
        self._kind = kind

    def __get__(self, record: "Record | None", owner: type) -> Any:
        return self if record is None else self._kind(record.row.view(offset=self.start))


class Table(Field):
    """A `Buffer` within a record. Rows of whole cache lines start on one, if the record does."""

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__(rows * columns)
        self._columns = columns

    def __set_name__(self, owner: type["Record"], name: str) -> None:
        if self._columns % _LINE == 0:
            owner.SIZE += -owner.SIZE % _LINE
        super().__set_name__(owner, name)

    def __get__(self, record: "Record | None", owner: type) -> Any:
        return self if record is None else record.row.view(self._columns, offset=self.start)


class Record:
    """Subclasses list their fields. Reading one loads it, and assigning to it stores."""

    SIZE = 0

    def __init__(self, row: Buffer) -> None:
        self.row = row.view()

    @classmethod
    def names(cls) -> list[str]:
        """Of the fields that this class adds, in order."""
        return [name for name, field in vars(cls).items() if isinstance(field, Field)]

    def clear(self) -> None:
        for start, width in self._pieces():
            self.row[start] = self.row.load(start, width).like(0.0)

    def copy_from(self, other: "Record") -> None:
        for start, width in self._pieces():
            self.row[start] = other.row.load(start, width)

    def _pieces(self) -> list[tuple[int, int]]:
        return [(start, min(_LINE, self.SIZE - start)) for start in range(0, self.SIZE, _LINE)]
