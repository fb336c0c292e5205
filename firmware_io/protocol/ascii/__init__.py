"""The ASCII protocol."""
