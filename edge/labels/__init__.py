"""Labelled pictures in the forms that people have, and scores against them."""
