"""Helper bones for VRM 1.0 avatars, whose players run node constraints and no other rule."""

from versors.doctor.vrm.fitting import fit_avatar

__all__ = ["fit_avatar"]
