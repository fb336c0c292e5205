"""Several cameras on one belt, each for one face of the boards."""
