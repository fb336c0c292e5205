"""A whole node in one ZIP file, and from that file to a node again."""
