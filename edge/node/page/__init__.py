"""The node's side of the operator's page. The page itself is `edge.web`, which runs in a process of its own."""
