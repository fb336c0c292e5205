"""The protocols that carry commands between a controller and a node."""
