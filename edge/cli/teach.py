"""`sawline teach`: from a folder of labelled pictures to a recipe that a node can load."""

import argparse
import functools
import logging
import tempfile
from pathlib import Path

from edge.cli import options
from edge.cli.label_options import add_label_options, labelled_pictures
from edge.errors import InputError
from edge.recipe import load_recipe

_RECHECKED = 200  # taught pictures that are scored too, to find labels that cannot be learnt

log = logging.getLogger(__name__)


def _whole(text: str) -> int:
    return 0 if text == "0" else options.count(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "folders",
        nargs="+",
        type=Path,
        metavar="FOLDER",
        help="pictures with masks, LabelMe, COCO, VOC, YOLO or CSV labels, or patches",
    )
    add(
        "--out",
        required=True,
        type=Path,
        metavar="NEW_FOLDER",
        help="for the recipe, which takes its name, and its tables",
    )
    add_label_options(parser)
    options.add_picture_options(parser)
    add("--kinds", default="", metavar="KIND,...", help="teach only these (default: all with labels enough)")
    add(
        "--detector",
        choices=("cells", "window", "rot", "sapwood"),
        help="(default: the one that each kind has in --recipe)",
    )
    add("--hold-out", type=_whole, default=25, metavar="PERCENT", help="of boards, kept back to score on (default: 25)")
    add("--seed", type=_whole, default=0, help="the same seed and labels give the same tables (default: 0)")
    add = parser.add_argument_group("the cell network").add_argument
    add("--steps", type=options.count, help="of training (default: a minute or two of it)")
    add("--from-scratch", action="store_true", help="do not start from the recipe's network; needs --steps")
    add = parser.add_argument_group("cubes").add_argument
    add("--ratio", type=options.number, default=2.0, help="how far clear wood outweighs a defect (default: 2)")
    add("--bits", type=int, choices=range(4, 9), default=6, help="a colour channel; 8 is all 256 levels (default: 6)")


def run(args: argparse.Namespace) -> int:
    out = args.out.absolute()
    _check(args, out)
    start = load_recipe(args.recipe)
    pictures = labelled_pictures(args)
    from edge.reports.mistakes import write_score_page  # A message about the options need not wait for these.
    from edge.teach import dataset, evaluate, recipe_builder

    examples = dataset.read_examples(pictures, functools.partial(options.scale_of, args), args.travel)
    kinds = dataset.teachable(examples, args.kinds.replace(",", " ").split(), args.folders[0])
    method = recipe_builder.Method(args.detector, args.from_scratch, args.steps, args.ratio, args.bits, args.seed)
    chosen = recipe_builder.choose_detectors(kinds, start, all(each.labelled.patch for each in examples), method)
    learnt, held = dataset.hold_out(examples, kinds, args.hold_out / 100, args.seed)
    log.info("teaching %s", ", ".join(f"{kind} ({detector})" for kind, detector in chosen.items()))
    log.info("on %d pictures; %d more, of other boards, are held out", len(learnt), len(held))
    held = dataset.paste_on_clear_wood(held, held + learnt)
    before = evaluate.score_recipe(start, held, kinds)

    # The folder appears whole or not at all, so that no node ever loads half a recipe.
    with tempfile.TemporaryDirectory(prefix=".teaching-", dir=out.parent) as staging:
        path = Path(staging, out.name, f"{out.name}.toml")
        path.parent.mkdir()
        recipe_builder.teach_recipe(learnt, chosen, start, method, path)
        taught = load_recipe(path)
        after = evaluate.score_recipe(taught, held, kinds)
        rechecked = evaluate.score_recipe(
            taught, dataset.paste_on_clear_wood(learnt[:: len(learnt) // _RECHECKED + 1], learnt), kinds
        )
        if held:
            runs = {f"before: {start.name}": before.mistakes, f"after: {taught.name}": after.mistakes}
            write_score_page(path.with_name("scores.html"), runs)
        path.parent.rename(out)

    if held:
        print(evaluate.side_by_side(before, after), f"misses and false alarms: {args.out / 'scores.html'}", sep="\n\n")
    print(f"recipe: {args.out / path.name}")
    for line in evaluate.advice(before, after, rechecked):
        log.warning("%s", line)
    for kind in recipe_builder.unlimited(chosen, taught):
        log.warning("%s changes no cut until it has a limit; the recipe ends with an example", kind)
    return 0


def _check(args: argparse.Namespace, out: Path) -> None:
    options.require_scale(args)
    if out.exists():
        raise InputError(f"{args.out}: it exists, and a node may be using it; name a new folder, such as {out.name}-2")
    if not out.parent.is_dir():
        raise InputError(f"{args.out}: there is no folder {args.out.parent}")
    if args.hold_out > 90:
        raise InputError("--hold-out: a percentage from 0 to 90")
    if args.from_scratch and not args.steps:
        raise InputError("--from-scratch: give --steps too; a new network needs tens of thousands")
