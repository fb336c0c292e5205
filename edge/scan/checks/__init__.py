"""Checks that the frames agree with the clock and the belt."""
