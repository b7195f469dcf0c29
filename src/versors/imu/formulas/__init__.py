"""The mathematics of the attitude filters."""
