"""Putting the motion of one skeleton on another."""
