"""The pith on a board's end face, after Jabo."""
