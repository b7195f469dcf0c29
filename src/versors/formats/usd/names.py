"""Valid and distinct names for prims and joints, with the originals kept beside them."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

_LONGEST = 100


class Names:
    """Hands out names that differ from one another and from those `taken`."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken, self._repeats = set(taken), Counter[str]()

    def claim(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            self._repeats[wanted] += 1
            name = f"{wanted}_{self._repeats[wanted] + 1}"
        self._taken.add(name)
        return name


def identifier(name: str) -> str:
    """ASCII only, since readers before USD 24.03 take nothing else."""
    plain = re.sub(r"\W", "_", name[:_LONGEST], flags=re.ASCII)
    return plain if re.match(r"\D", plain) else f"_{plain}"


def printable(name: str) -> str:
    """USD's strings are UTF-8, and end at a null character."""
    return name.encode(errors="replace").decode().replace("\0", "?")


def name_of(prim: Any) -> str:
    return str(prim.GetMetadata("displayName") or prim.GetName())


def rename(prim: Any, name: str) -> None:
    if name != name_of(prim):
        prim.SetMetadata("displayName", printable(name))


class Children:
    """Adds prims below one parent."""

    def __init__(self, parent: Any) -> None:
        self._parent, self._names = parent, Names(parent.GetAllChildrenNames())

    def add(self, kind: str, name: str) -> Any:
        path = self._parent.GetPath().AppendChild(self._names.claim(identifier(name)))
        prim = self._parent.GetStage().DefinePrim(path, kind)
        rename(prim, name)
        return prim
