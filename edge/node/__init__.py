"""The program on a node: frames and commands in, cuts out."""
