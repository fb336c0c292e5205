"""The measurements of `sawline calibrate`."""
