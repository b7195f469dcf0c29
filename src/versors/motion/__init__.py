"""From a recording to a clip that can be trusted, and working with poses and clips."""

from versors.motion.blending import add_layer, blend, mask
from versors.motion.cleaning import CleanedCharacter, clean, clean_character
from versors.motion.filtering import resample, smooth
from versors.motion.frames import to_clip
from versors.motion.gaps import fill_gaps
from versors.motion.ik import Limit, aim_ik, chain_ik, two_bone_ik
from versors.motion.objects import record, to_character
from versors.motion.ordering import align_signs, merge_repeats, sort
from versors.motion.recording import Change, Recording
from versors.motion.reduction import reduce_clip, reduce_keys
from versors.motion.retargeting import match_joints, retarget
from versors.motion.spikes import find_spikes
from versors.motion.transitions import RootMotion, crossfade, extract_root_motion, loop

__all__ = [
    "Change",
    "CleanedCharacter",
    "Limit",
    "Recording",
    "RootMotion",
    "add_layer",
    "aim_ik",
    "align_signs",
    "blend",
    "chain_ik",
    "clean",
    "clean_character",
    "crossfade",
    "extract_root_motion",
    "fill_gaps",
    "find_spikes",
    "loop",
    "mask",
    "match_joints",
    "merge_repeats",
    "record",
    "reduce_clip",
    "reduce_keys",
    "resample",
    "retarget",
    "smooth",
    "sort",
    "to_character",
    "to_clip",
    "two_bone_ik",
]
