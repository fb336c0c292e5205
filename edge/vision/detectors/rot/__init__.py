"""The `rot` detector, after Jabo: cubes, measurements, and the tests for ring waves and water stain."""
