"""Reading and writing the files that people edit or ask for."""
