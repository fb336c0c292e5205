"""Setting a node up: measuring its camera and belt, and checking it over."""
