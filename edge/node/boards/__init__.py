"""Each board in a node, from its id and its picture to an acknowledged result."""
