"""The detectors that a recipe can name. `cells` reads the network; the others are the methods of two papers.

Jabo (2011) gives `window`, `line` and `rot`, and Ziadi gives `sapwood`. Their settings are in `edge.recipe.detectors`.
"""
