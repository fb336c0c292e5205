"""Image operations that know nothing of wood.

`cube`, `classifier`, `integral`, `susan` and `hough` are the building blocks of Jabo's thesis (2011).
"""
