"""Changing poses and clips: blending, inverse kinematics, root motion and transitions."""
