"""Devices and wire formats. Nothing here knows about wood."""
