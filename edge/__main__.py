"""`python -m edge` is the `sawline` command."""

from edge.cli import main

raise SystemExit(main())
