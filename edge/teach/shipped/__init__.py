"""How the shipped cubes, rot tables and sapwood model are made. `edge.teach.tables` runs these."""
