"""The 8-bit networks: their input, their inner loops and their output."""
