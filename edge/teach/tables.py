"""Remake the shipped tables from the public pictures. tables/README.md says how to run it."""

import argparse
from pathlib import Path

from edge.errors import InputError
from edge.teach.network.shipped import remake_network
from edge.teach.outline import teach_outline
from edge.teach.shipped.hardwood import remake_sapwood_model
from edge.teach.shipped.vsb_cubes import remake_cubes
from edge.teach.shipped.vsb_rot import remake_rot_tables


def main() -> None:
    args: argparse.Namespace
    parts = {
        "network": lambda: remake_network(args.data, args.start, args.out / "softwood.net"),
        "cubes": lambda: remake_cubes(args.data / "vsb/train", args.out),
        "sapwood": lambda: remake_sapwood_model(args.out),
        "outline": lambda: teach_outline([args.data / "vsb/train"], args.data / "red-slats", args.out),
        "rot": lambda: remake_rot_tables(args.data / "vsb/train", args.out),
    }
    parser = argparse.ArgumentParser(prog="python -m edge.teach.tables", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds vsb/ and red-slats/")
    parser.add_argument("start", type=Path, help="the cell network to carry on from")
    parser.add_argument("out", type=Path, help="the folder for the tables")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts), help="(default: all)")
    args = parser.parse_args()
    for path in (args.data / "vsb/train", args.data / "red-slats", args.start):
        if not path.exists():  # Say so now, and not after an hour.
            parser.error(f"{path}: not found")
    args.out.mkdir(parents=True, exist_ok=True)
    try:
        for name in args.only:
            parts[name]()
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
