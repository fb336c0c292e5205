"""The checks of `sawline doctor`."""
