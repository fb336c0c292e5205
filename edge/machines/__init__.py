"""What a node drives by itself, with no controller: a pusher at a saw, and outputs at places on the belt."""
