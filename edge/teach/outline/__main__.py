"""Train the shipped face network: `python -m edge.teach.outline VSB_TRAIN_FOLDER RED_SLATS_FOLDER tables`."""

import argparse
from pathlib import Path

from edge.errors import InputError
from edge.teach.outline import STEPS, teach_outline


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m edge.teach.outline", description=__doc__)
    parser.add_argument("vsb", type=Path, nargs="+", help="holds images/: frames of boards on a dark belt")
    parser.add_argument("slats", type=Path, help="holds pictures that are all wood, at 0.27 mm a pixel")
    parser.add_argument("out", type=Path, help="the folder for outline.net")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    try:
        teach_outline(args.vsb, args.slats, args.out, args.steps, args.seed)
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
