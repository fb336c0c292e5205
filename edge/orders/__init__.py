"""Cutting to order: the list, what is still owed, and the prices that steer the optimiser towards it."""
