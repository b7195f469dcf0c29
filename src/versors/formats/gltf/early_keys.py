"""Clips for a format whose times cannot be negative."""

from versors.formats.files import warn
from versors.rig.character import Character
from versors.rig.clip import Channel, Clip
from versors.rig.visibility import Switch, switches_of, with_switches


def from_zero(character: Character) -> Character:
    """A clip that starts before zero is delayed, whole, to start there."""
    if all(clip.start >= 0 for clip in character.clips):
        return character
    return character.replace(clips=[c if c.start >= 0 else _delayed(c) for c in character.clips])


def _delayed(clip: Clip) -> Clip:
    warn(f"the times of clip {clip.name!r} count from its first key, which was at {clip.start:g} s")
    channels = (
        Channel(c.node, c.path, c.times - clip.start, c.values, c.interpolation, c.tangents)
        for c in clip.channels
    )
    switches = [Switch(s.node, s.times - clip.start, s.shown) for s in switches_of(clip)]
    return with_switches(Clip(channels, clip.name), switches)
