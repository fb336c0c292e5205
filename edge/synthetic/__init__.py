"""Rendered boards and painted defects, for teaching and for the simulator."""
