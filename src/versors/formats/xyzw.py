"""Indices that reorder a quaternion, for the formats that store its scalar last."""

XYZW_TO_WXYZ, WXYZ_TO_XYZW = [3, 0, 1, 2], [1, 2, 3, 0]
