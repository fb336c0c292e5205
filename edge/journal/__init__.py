"""A node's record of its boards."""
