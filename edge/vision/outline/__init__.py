"""Where the board is in the picture, and whether the picture can be trusted."""
