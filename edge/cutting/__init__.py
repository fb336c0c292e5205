"""From defects to graded pieces and the cuts that a saw can make."""
