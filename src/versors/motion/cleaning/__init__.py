"""Mending a recording: order, spikes, gaps, noise and spare keys."""
