"""The pages that a running node serves."""
