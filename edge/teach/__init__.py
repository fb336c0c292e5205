"""Making cubes, networks and recipes from labelled pictures."""
