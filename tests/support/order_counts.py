"""The orders' counts as they stand on the disk."""

from edge.node.orders.counts_file import read_lines


def read_counts(folder):
    return {line.key: line.made for line in read_lines(folder)}
