"""Teaches a few small layers that add to the cell network's answers. The network's own layers never change."""
