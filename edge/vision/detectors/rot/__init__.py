"""The `rot` detector."""
