"""A node's part in cutting to order: following the boards, and keeping the counts."""
