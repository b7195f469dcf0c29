"""The clip menu, and what each character plays for each of its entries."""

from collections.abc import Sequence
from typing import NamedTuple

from versors.doctor import Report
from versors.rig.character import Character
from versors.rig.clip import Clip
from versors.viewer.subjects import Subject, has_nodes_of, library_of


class Entry(NamedTuple):
    """A clip, with for each subject the index of its own clip, a clip from elsewhere, or None."""

    clip: Clip
    played: list[int | Clip | None]


class Menu:
    """The characters' own clips, paired; then any library's, and the range of motion."""

    def __init__(self, subjects: Sequence[Subject]) -> None:
        self._subjects = subjects
        first, *others = (subject.character for subject in subjects)
        self.entries = [
            Entry(clip, [k, *(_match(first.clips, k, other.clips) for other in others)])
            for k, clip in enumerate(first.clips)
        ]
        paired = {entry.played[-1] for entry in self.entries}
        for other in others:
            unpaired = (k for k in range(len(other.clips)) if k not in paired)
            self.entries += [Entry(other.clips[k], [None, k]) for k in unpaired]

        self._places: dict[Clip, int] = {}
        for _, original, report in subjects:
            if original and report:
                for clip in library_of(report, original):
                    self._add(clip, original)
                if report.range_of_motion:
                    self._add_range_of_motion(report.range_of_motion.clips[-1], original)

    def _add(self, clip: Clip, original: Character) -> None:
        if clip not in self._places:
            suits = [has_nodes_of(subject.character, original) for subject in self._subjects]
            self._places[clip] = len(self.entries)
            self.entries.append(Entry(clip, [clip if each else None for each in suits]))

    def _add_range_of_motion(self, clip: Clip, original: Character) -> None:
        """Two versions of a character share one."""
        last = self.entries[-1] if self._places else None
        if last and all(last.played) and _same_keys(last.clip, clip):
            self._places[clip] = len(self.entries) - 1
        self._add(clip, original)

    def clips_of(self, index: int, character: Character) -> list[Clip | None]:
        """For each entry, what a subject's character plays, be it fixed or unfixed."""
        played = (entry.played[index] for entry in self.entries)
        return [character.clips[each] if isinstance(each, int) else each for each in played]

    def place(self, index: int, report: Report, clip: int | None) -> int | None:
        """The entry for a clip of one of a subject's reports."""
        if clip is None:
            return None
        if report.clips[clip] in self._places:
            return self._places[report.clips[clip]]
        own = _match(report.clips, clip, self._subjects[index].character.clips)
        places = (k for k, entry in enumerate(self.entries) if entry.played[index] == own)
        return None if own is None else next(places)


def _match(clips: Sequence[Clip], index: int, candidates: Sequence[Clip]) -> int | None:
    """The candidate of the same name, or else in the same place unless a name claims that one."""
    name = clips[index].name
    named = [k for k, clip in enumerate(candidates) if name is not None and clip.name == name]
    if named:
        return int(index) if index in named else named[0]
    claimed = {clip.name for clip in clips} - {None}
    return int(index) if index < len(candidates) and candidates[index].name not in claimed else None


def _same_keys(a: Clip, b: Clip) -> bool:
    return len(a.channels) == len(b.channels) and all(
        x.values.shape == y.values.shape and abs(x.values - y.values).max() < 1e-3
        for x, y in zip(a.channels, b.channels, strict=True)
    )
