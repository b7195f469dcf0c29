"""The arithmetic of ticks, packing and display."""
