"""The `sapwood` detector, after Ziadi."""
