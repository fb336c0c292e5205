"""A virtual shop: a pusher that knows only its bytes, a saw, switches, wood, and a person who works them."""
