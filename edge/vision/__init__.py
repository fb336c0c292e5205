"""From pixels to defects."""
