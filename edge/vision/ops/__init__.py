"""Image operations that know nothing of wood."""
