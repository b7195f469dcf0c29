"""Bones and morph targets that follow the pose."""
