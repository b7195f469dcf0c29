"""All that comes before a BVH file's frames."""

import re
import unicodedata
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TextIO

from versors.errors import FileError
from versors.formats.text import read_line, shown, to_number

MOST_NODES = 100_000
MOST_CHANNELS = 64
LARGEST = 1e100
END_SUFFIX = "_end"

_WORD = re.compile(r"[{}]|[^\s{}]+")
_CHANNEL = re.compile(r"([xyz])(position|rotation|scale)")
_TITLE_LINES = 100
_DEEPEST_INDENT = 64
_LONGEST_END = 1024  # of its joint's name, which each End Site copies

Channels = tuple[tuple[str, str], ...]
"""Pairs such as ("x", "rotation")."""


@dataclass
class Node:
    name: str
    parent: int
    offset: tuple[float, ...] = (0.0, 0.0, 0.0)
    channels: Channels = ()
    is_end: bool = False

    def axes(self, kind: str) -> str:
        return "".join(axis for axis, own in self.channels if own == kind)


class Header(NamedTuple):
    nodes: list[Node]  # the joints, then the End Sites
    frames: int
    frame_time: float
    has_title: bool = False  # text before HIERARCHY


class Words:
    """The words of a text, with the number of the line that they came from."""

    def __init__(self, text: TextIO) -> None:
        self._text, self._rest = text, deque[re.Match[str]]()
        self.line = 0

    def peek(self) -> str:
        """The next word in lower case, or nothing at the end of the file."""
        while not self._rest and (line := read_line(self._text)):
            self.line += 1
            self._rest.extend(_WORD.finditer(line))
        return self._rest[0][0].lower() if self._rest else ""

    def take(self, expected: str) -> str:
        if not self.peek():
            raise FileError(f"line {self.line}: the file ends where {expected} should be")
        return self._rest.popleft()[0]

    def rest_of_line(self, stop: str = "") -> str:
        taken = []
        while self._rest and self._rest[0][0] != stop:
            taken.append(self._rest.popleft())
        return taken[0].string[taken[0].start() : taken[-1].end()] if taken else ""

    def take_line(self) -> list[re.Match[str]]:
        taken, self._rest = list(self._rest), deque()
        return taken

    def put_back(self, taken: list[re.Match[str]]) -> None:
        self._rest.extendleft(reversed(taken))

    def number(self, what: str) -> float:
        value = to_number(word := self.take(what))
        if value is None or not abs(value) < LARGEST:
            raise self.unexpected(word, what)
        return value

    def unexpected(self, word: str, expected: str) -> FileError:
        return FileError(f"line {self.line}: expected {expected}, got {shown(word)}")


def read_header(words: Words) -> Header:
    has_title = _skip_title(words)
    nodes = _read_nodes(words)
    if not words.peek():  # a skeleton alone
        return Header(nodes, 0, 0.0, has_title)
    if (word := words.take("MOTION")).lower() != "motion":
        raise words.unexpected(word, "ROOT or MOTION")
    frames, frame_time = _setting(words, "Frames"), _setting(words, "Frame Time")
    if frames > 1 and not 0 < frame_time < 1e9:
        raise words.unexpected(f"{frame_time:g}", "a frame time above zero")
    return Header(nodes, int(frames), frame_time, has_title)


def _skip_title(words: Words) -> bool:
    """Go to the first ROOT, and say whether any text but HIERARCHY came before it."""
    for skipped in range(_TITLE_LINES):
        if not words.peek():
            break
        taken = words.take_line()
        line = [word[0].lower() for word in taken]
        # A title can start with either keyword, so what follows decides.
        if line[:2] in (["hierarchy"], ["hierarchy", "root"]):
            words.put_back(taken[1:])
            return skipped > 0
        if line[0] == "root" and ("{" in line or words.peek() == "{"):
            words.put_back(taken)
            return skipped > 0
    raise FileError(
        f"expected HIERARCHY at the start of a BVH file, or within {_TITLE_LINES} lines of it"
    )


def _setting(words: Words, name: str) -> float:
    line = words.take(f"{name}:") + " " + words.rest_of_line()
    match = re.fullmatch(name.replace(" ", r"\s*") + r"\s*+:?\s*+(\S+)\s*", line, re.IGNORECASE)
    value = to_number(match[1]) if match else None
    if value is None or not value >= 0:
        raise words.unexpected(line.strip(), f"{name}: and a number")
    return value


def _read_nodes(words: Words) -> list[Node]:
    joints: list[Node] = []
    ends: list[Node] = []
    inside: list[tuple[int, Node]] = []
    while inside or words.peek() == "root" or not joints:
        word = words.take("a closing brace" if inside else "ROOT")
        keyword, (index, node) = word.lower(), inside[-1] if inside else (-1, None)
        in_joint = node is not None and not node.is_end
        if keyword in (("joint", "end") if in_joint else () if node else ("root",)):
            name = unicodedata.normalize("NFC", words.rest_of_line(stop="{"))
            if node and keyword == "end":
                ends.append(
                    child := Node(node.name[:_LONGEST_END] + END_SUFFIX, index, is_end=True)
                )
            else:
                joints.append(child := Node(name, index))
            inside.append((len(joints) - 1, child))
            if (brace := words.take("{")) != "{":
                raise words.unexpected(brace, "{")
            if len(joints) + len(ends) > MOST_NODES:
                raise FileError(f"has more than the limit of {MOST_NODES:,} joints")
        elif node and keyword == "offset":
            node.offset = tuple(words.number("three numbers after OFFSET") for _ in range(3))
        elif node and in_joint and keyword == "channels":
            node.channels = _read_channels(words)
        elif node and keyword == "}":
            inside.pop()
        else:
            raise words.unexpected(
                word, "OFFSET, CHANNELS, JOINT, End Site or }" if node else "ROOT"
            )
    return joints + ends


def _read_channels(words: Words) -> Channels:
    count = words.number("the number of channels")
    if count not in range(MOST_CHANNELS + 1):
        raise words.unexpected(f"{count:g}", f"from 0 to {MOST_CHANNELS} channels")
    channels = []
    for _ in range(int(count)):
        word = words.take("a channel")
        if not (match := _CHANNEL.fullmatch(word.lower())):
            raise words.unexpected(word, "a channel such as Xposition or Zrotation")
        channels.append((match[1], match[2]))
    return tuple(channels)


def file_order(nodes: Sequence[Node]) -> list[tuple[int, int]]:
    """Each node and its depth, in the order in which they are written."""
    children: list[list[int]] = [[] for _ in range(len(nodes) + 1)]
    for index, node in enumerate(nodes):
        children[node.parent].append(index)
    order, waiting = [], [(root, 0) for root in reversed(children[-1])]
    while waiting:
        order.append(waiting.pop())
        index, depth = order[-1]
        waiting += [(child, depth + 1) for child in reversed(children[index])]
    return order


def header_lines(header: Header) -> Iterator[str]:
    def indent(depth: int) -> str:
        return "\t" * min(depth, _DEEPEST_INDENT)

    yield "HIERARCHY"
    order = file_order(header.nodes)
    for (index, depth), (_, next_depth) in zip(order, [*order[1:], (0, 0)], strict=True):
        node = header.nodes[index]
        name = re.sub(r"[^\S ]|[{}]", "_", node.name).strip() or "_"
        title = "End Site" if node.is_end else f"{'JOINT' if depth else 'ROOT'} {name}"
        yield from (indent(depth) + title, indent(depth) + "{")
        yield f"{indent(depth + 1)}OFFSET {' '.join(map(repr, node.offset))}"
        if not node.is_end:
            names = (axis.upper() + kind for axis, kind in node.channels)
            yield indent(depth + 1) + " ".join(["CHANNELS", str(len(node.channels)), *names])
        yield from (indent(closed) + "}" for closed in range(depth, next_depth - 1, -1))
    yield from ("MOTION", f"Frames: {header.frames}", f"Frame Time: {header.frame_time!r}")
