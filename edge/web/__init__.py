"""The operator's page and its JSON interface. They run in a process of their own, beside a node."""
