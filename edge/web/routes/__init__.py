"""The addresses of docs/reference/json-interface.md, one module for each subject."""
