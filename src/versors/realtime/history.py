"""The bytes of an input log while it is being recorded."""

from typing import Any

from versors.errors import InvalidInputError
from versors.realtime import envelope


class History:
    """The records so far, linked backward: so saving costs nothing, and rollbacks may branch."""

    __slots__ = ("_before", "_record", "_size")

    def __init__(self, record: bytes, before: "History | None" = None) -> None:
        self._record, self._before = record, before
        self._size: int = len(record) + (before._size if before else envelope.OVERHEAD)

    def require_room(self, size: int) -> None:
        if self._size + size > envelope.MOST_BYTES:
            raise InvalidInputError(
                f"an input log holds 4 GiB, and this needs {self._size + size} bytes: keep log(),"
                " and go on with Simulation.from_state(save(), record=True)"
            )

    def records(self) -> list[bytes]:
        records = []
        link: History | None = self
        while link:
            records.append(link._record)
            link = link._before
        return records[::-1]

    def __reduce__(self) -> tuple[Any, ...]:
        return History, (b"".join(self.records()),)  # pickle would recurse once for each link
