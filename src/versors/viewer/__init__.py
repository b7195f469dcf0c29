"""A web page that plays characters side by side, skinned on the GPU."""

from versors.viewer.page import Page
from versors.viewer.viewing import view

__all__ = ["Page", "view"]
