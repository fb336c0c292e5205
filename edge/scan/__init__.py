"""From a camera's frames and the belt's position to inspected boards.

A belt position is in millimetres and grows as the belt runs forward. A point on a board *is at* the
position that the belt has when that point crosses the middle of the camera's view.
"""
