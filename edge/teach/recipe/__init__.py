"""Makes a recipe from examples, and checks it."""
