"""Simulated lines for tests: short, narrow boards that each need cuts of their own, and what a line must keep to."""

import contextlib
import functools
import random
from collections import Counter
from typing import NamedTuple

from edge.cutting.optimiser import plan
from edge.recipe import load_recipe
from edge.simulator.faults import FAULTS, FaultInjector
from edge.simulator.line import InputBoard, Line
from edge.synthetic.softwood import render_board
from edge.vision.evidence import PIXEL_MM
from edge.vision.inspector import Inspector


@functools.cache
def blanks():
    return load_recipe("clear-blanks")


@functools.cache
def short_boards():
    """Loads whose `about` is the right cuts, worked out from the picture alone. No two are the same."""
    inspector, inputs = Inspector(PIXEL_MM, recipe=blanks()), {}
    for seed in range(40):
        bgr = render_board(seed, length_mm=700 + 9 * seed, width_mm=75).bgr
        found = inspector.inspect(bgr)
        if found.cut_status == "ok" and (
            cuts := plan(found.defects, found.length_mm, found.width_mm, blanks()).cuts_mm
        ):
            inputs[cuts] = InputBoard([bgr], PIXEL_MM, cuts)
    assert len(inputs) >= 20
    return list(inputs.values())


class Run(NamedTuple):
    outcomes: list
    line: Line

    def wrong(self):
        """The boards that a saw cut anywhere but where their own picture says."""
        return [o for o in self.outcomes if any(r.trimmer_cuts_mm not in ((), o.given.about) for r in o.records)]

    def lost(self):
        """The places of the boards that some saw did not cut."""
        return [n for n, o in enumerate(self.outcomes) if not all(record.trimmer_cuts_mm for record in o.records)]


def run_line(layout, count, folder, faults=(), seed=1, share=1 / 3):
    pool, rng = short_boards(), random.Random(seed)
    inputs = (pool[(7 * n + rng.randrange(3)) % len(pool)] for n in range(count))
    with contextlib.closing(Line(layout, blanks(), folder, seed)) as line:
        return Run(list(line.run(inputs, FaultInjector(list(faults), seed, share) if faults else None)), line)


def check_promise(run, count, reach=4):
    """No wrong, doubled or late cut; every board accounted for; none lost but within `reach` boards of a hard fault."""
    assert len(run.outcomes) == count
    assert not run.wrong()
    assert not any(outcome.wrong or outcome.doubled for outcome in run.outcomes)
    assert not any(node.trimmer.late for node in run.line.nodes)
    for outcome in run.outcomes:
        for record in outcome.records:
            assert record.status == "ok" or not (record.cuts_mm or record.pieces)
            assert record.delivery in ("acknowledged", "unconfirmed", "dropped", "trial")
            if record.delivery != "unconfirmed":
                assert record.trimmer_cuts_mm == (record.cuts_mm if record.delivery == "acknowledged" else ())
    hard = [n for n, outcome in enumerate(run.outcomes) if outcome.fault and not FAULTS[outcome.fault].mendable]
    assert [n for n in run.lost() if all(abs(n - at) > reach for at in hard)] == []
    return Counter((record.status, record.delivery) for outcome in run.outcomes for record in outcome.records)
