"""Lens, scale and light: their calibration, and their correction in each frame."""
