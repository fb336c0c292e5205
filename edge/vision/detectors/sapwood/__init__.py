"""The `sapwood` detector, after Ziadi.

`sawline teach` uses the paper's best method: an MLP on HSV. LVQ and the other colour spaces are kept so that its
table of topologies can be repeated.
"""
