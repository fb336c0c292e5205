"""`sawline teach`: from labelled pictures, or a journal's corrections, to a recipe that a node can load."""

import argparse
import functools
import logging
import tempfile
from pathlib import Path

from edge.cli import options
from edge.cli.label_options import (
    add_label_options,
    labelled_pictures,
    only_uncorrected_journals,
    placing,
    print_suggestions,
    whole_number,
)
from edge.errors import InputError
from edge.journal.store import is_journal, read_latest
from edge.recipe import load_recipe

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--out",
        required=True,
        type=Path,
        metavar="NEW_FOLDER",
        help="for the recipe, which takes its name, and its tables",
    )
    add_label_options(parser)
    options.add_picture_options(parser)
    parser.set_defaults(recipe=None)
    add("--kinds", default="", metavar="KIND,...", help="teach only these (default: all with labels enough)")
    add(
        "--detector",
        choices=("cells", "window", "rot", "sapwood"),
        help="(default: the one that each kind has in --recipe)",
    )
    add(
        "--hold-out",
        type=whole_number,
        default=25,
        metavar="PERCENT",
        help="of boards, kept back to score on (default: 25)",
    )
    add("--seed", type=whole_number, default=0, help="the same seed and labels give the same tables (default: 0)")
    add = parser.add_argument_group("the cell network").add_argument
    add("--steps", type=options.count, help="of training (default: some seconds of it)")
    add("--whole-network", action="store_true", help="teach every layer; this may harm kinds and wood with no labels")
    add("--from-scratch", action="store_true", help="do not start from the recipe's network; needs --steps")
    add = parser.add_argument_group("cubes").add_argument
    add("--ratio", type=options.number, default=2.0, help="how far clear wood outweighs a defect (default: 2)")
    add("--bits", type=int, choices=range(4, 9), default=6, help="a colour channel; 8 is all 256 levels (default: 6)")


def run(args: argparse.Namespace) -> int:
    out = args.out.absolute()
    _check(args, out)
    start = load_recipe(args.recipe or _usual_recipe(args.folders))
    if only_uncorrected_journals(args):
        print_suggestions(args, start)
    pictures, others = labelled_pictures(args)
    from edge.reports.mistakes import write_score_page  # A message about the options need not wait for these.
    from edge.teach import dataset
    from edge.teach.recipe import evaluate
    from edge.teach.recipe.builder import teach_recipe
    from edge.teach.recipe.draft import unlimited
    from edge.teach.recipe.method import Method

    examples = dataset.read_examples(pictures, functools.partial(placing, args))
    method = Method(
        kinds=args.kinds.replace(",", " ").split(),
        hold_out=args.hold_out / 100,
        **{
            key: getattr(args, key)
            for key in ("detector", "from_scratch", "whole_network", "steps", "ratio", "bits", "seed")
        },
    )
    # The folder appears whole or not at all, so that no node ever loads half a recipe.
    with tempfile.TemporaryDirectory(prefix=".teaching-", dir=out.parent) as staging:
        path = Path(staging, out.name, f"{out.name}.toml")
        outcome = teach_recipe(examples, start, method, args.folders[0], path)
        before, after = outcome.held_out
        if after.mistakes.pictures:
            runs = {f"before: {start.name}": before.mistakes, f"after: {outcome.recipe.name}": after.mistakes}
            write_score_page(path.with_name("scores.html"), runs)
        path.parent.rename(out)

    print(evaluate.side_by_side("all boards, as taught", *outcome.on_all), end="\n\n")
    if after.mistakes.pictures:
        print(evaluate.side_by_side("held-out boards", before, after), end="\n\n")
        print(f"misses and false alarms: {args.out / 'scores.html'}")
    print(f"changed: {', '.join(outcome.changed) or 'no detector'}", f"recipe: {args.out / path.name}", sep="\n")
    for line in evaluate.advice(outcome.changed, after, outcome.on_all[1]):
        log.warning("%s", line)
    for kind in unlimited(outcome.recipe.detect.keys() - start.detect.keys(), outcome.recipe):
        log.warning("%s changes no cut until it has a limit; the recipe ends with an example", kind)
    print_suggestions(args, load_recipe(out / path.name), others)
    return 0


def _usual_recipe(folders: list[Path]) -> str:
    """The new recipe takes its limits and prices from the old, so the wrong one would change how a node cuts."""
    for path in filter(is_journal, folders):
        for _, record, _ in read_latest(path, 1):
            if record.recipe not in ("", options.USUAL_RECIPE):
                raise InputError(
                    f"{path}: the node cuts by the recipe {record.recipe}; name its file with --recipe, so that the "
                    f"new recipe keeps its limits and prices, or give --recipe {options.USUAL_RECIPE}"
                )
    return options.USUAL_RECIPE


def _check(args: argparse.Namespace, out: Path) -> None:
    if out.exists():
        raise InputError(f"{args.out}: it exists, and a node may be using it; name a new folder, such as {out.name}-2")
    if not out.parent.is_dir():
        raise InputError(f"{args.out}: there is no folder {args.out.parent}")
    if args.hold_out > 90:
        raise InputError("--hold-out: a percentage from 0 to 90")
    if args.from_scratch and not args.steps:
        raise InputError("--from-scratch: give --steps too; a new network needs tens of thousands")
