"""Trains the cell and close-up networks. This needs PyTorch."""

import copy
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from edge.kinds import ANY_KNOT, KNOTS
from edge.teach.muon import muon_step
from edge.teach.network.close_up_samples import CloseUps
from edge.teach.network.model import BODY, CLOSE_UP_BODY, Model
from edge.teach.network.samples import ANY_KNOT_AT, Samples
from edge.vision.network.close_up import GAIN
from edge.vision.weights import LOGIT_STEPS, SIDES, Weights, save_weights

# Count, size in pixels and parts. Small crops see more defects for the time; large ones keep the far context true.
_BATCHES = ((24, (320, 128), 1), (32, (256, 128), 1), (12, (384, 224), 1), (24, (320, 128), 1), (12, (256, 160), 2))
_HAS_BFLOAT16 = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
_LONG_RUN_STEPS, _CHECKPOINT_STEPS = 3000, 2000
_PATCH_CELLS = (8, 16)  # 22 x 18 mm


def train_cells(
    samples: Samples, steps: int, seed: int, start: Weights | None, taught: Collection[str], checkpoint: Path
) -> Weights:
    """Outputs of `start` that are not `taught` keep the answers that they gave. A long run saves as it goes."""
    torch.manual_seed(seed)
    rng, outputs = np.random.default_rng(seed), samples.outputs
    gauge = [torch.from_numpy(samples.batch(rng, *shape)[0]) for shape in _BATCHES * 2]
    model = (
        Model.resumed(start.layers, len(start.outputs), outputs, gauge[0]) if start else Model(outputs, gauge[0], BODY)
    )
    keep = _keeper(model, [n for n, name in enumerate(outputs) if start and name not in taught], _logits)

    def trained() -> Weights:
        return Weights(outputs, model.quantised(gauge), samples.cubes, groups={ANY_KNOT: KNOTS})

    def loss(step: int) -> Tensor:
        if step and not step % _CHECKPOINT_STEPS:
            save_weights(trained(), checkpoint)
            model.train()
        features, shares, known = map(torch.from_numpy, samples.batch(rng, *_BATCHES[step % len(_BATCHES)]))
        return _cell_loss(_logits(model, features), keep(features, shares), known)

    _optimise(model, loss, steps, "cell network", afresh=start is None)
    return trained()


def train_close_up(
    samples: Samples, first: Weights, steps: int, seed: int, start: Weights | None, taught: Collection[str]
) -> Weights:
    """`first` with a close-up network, which learns from the candidates that `first` really raises."""
    torch.manual_seed(seed)
    close_ups = CloseUps(samples, first, np.random.default_rng([seed, 1]))
    outputs, sample = (*SIDES, *first.outputs), torch.from_numpy(close_ups.batch()[0])
    if start:
        model = Model.resumed(start.close_up, len(SIDES) + len(start.outputs), outputs, sample)
    else:
        model = Model(outputs, sample, CLOSE_UP_BODY)
        model.steps[-1].bias.data.zero_()
    kept = [n for n, name in enumerate(first.outputs) if start and name not in taught]
    keep = _keeper(model, kept, lambda model, patches: _answer(model, patches)[:, len(SIDES) :])

    def loss(_: int) -> Tensor:
        patches, truth, weight, sides = map(torch.from_numpy, close_ups.batch())
        answer = _answer(model, patches)
        return _close_up_loss(answer[:, len(SIDES) :], keep(patches, truth), weight, answer[:, : len(SIDES)], sides)

    _optimise(model, loss, steps, "close-up network", afresh=start is None)
    return replace(first, close_up=model.quantised([torch.from_numpy(close_ups.batch()[0]) for _ in range(10)]))


def _logits(model: Model, inputs: Tensor) -> Tensor:
    # Where the processor lacks bfloat16 it is emulated, and slower.
    with torch.autocast("cpu", torch.bfloat16, enabled=_HAS_BFLOAT16):
        logits: Tensor = model(inputs)
    return logits.float()


def _answer(model: Model, patches: Tensor) -> Tensor:
    return GAIN * _logits(model, patches).clamp(-127 / LOGIT_STEPS, 127 / LOGIT_STEPS).mean((1, 2))


def _keeper(
    model: Model, kept: list[int], ask: Callable[[Model, Tensor], Tensor]
) -> Callable[[Tensor, Tensor], Tensor]:
    """Puts what `model` says now in the place of the truth for its `kept` outputs."""
    before = copy.deepcopy(model)

    @torch.no_grad()
    def keep(inputs: Tensor, truth: Tensor) -> Tensor:
        if kept:
            logits = ask(before, inputs)
            chances = logits.sigmoid()
            chances[..., :ANY_KNOT_AT] = logits[..., :ANY_KNOT_AT].softmax(-1) * chances[..., ANY_KNOT_AT, None]
            truth[..., kept] = chances[..., kept]
        return truth

    return keep


def _optimise(model: Model, loss: Callable[[int], Tensor], steps: int, label: str, afresh: bool) -> None:
    hidden = [step.weight for step in model.steps[:-1]]
    rest = [value for value in model.parameters() if all(value is not weight for weight in hidden)]
    # A long run has the time to recover from large steps, and gains by them.
    rate, decay = (0.006, 0.03) if afresh else (0.0025, 0.02) if steps > _LONG_RUN_STEPS else (0.001, 0.0)
    momenta = [torch.zeros_like(weight) for weight in hidden]
    adam = torch.optim.AdamW(rest, weight_decay=0.0, fused=True)
    for step in trange(steps, desc=label, unit="step", mininterval=1):
        pace = min((step + 1) / 50, 1.0, 1.2 * (1 - step / steps))
        loss(step).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 2.0)
        adam.param_groups[0]["lr"] = 0.003 * pace
        adam.step()
        for weight, momentum in zip(hidden, momenta, strict=True):
            muon_step(weight, momentum, rate * pace, decay)
        model.zero_grad()


def _cell_loss(logits: Tensor, shares: Tensor, known: Tensor) -> Tensor:
    """Cells are scored one by one, by overlap, and patch by patch, since a small defect counts as much as a large."""
    in_knot = shares[..., ANY_KNOT_AT] > 0.3
    # A cell weighs less the more knot there is around it, so that large knots do not drown the small.
    crowd = functional.avg_pool2d(in_knot[:, None].float(), (5, 9), 1, (2, 4))[:, 0][in_knot]
    kinds = functional.cross_entropy(
        logits[in_knot][:, :ANY_KNOT_AT], shares[in_knot][:, :ANY_KNOT_AT], reduction="none"
    )
    kinds = (kinds / crowd**2).sum() / ((1 / crowd**2).sum() + 20)

    logits, shares = logits[..., ANY_KNOT_AT:].contiguous(), shares[..., ANY_KNOT_AT:].contiguous()
    if known.min() < 1:
        logits = torch.where(known[..., None] > 0.5, logits, -20.0)
    cells = functional.binary_cross_entropy_with_logits(logits, shares) * shares.shape[-1]
    chance = logits.sigmoid()
    flat_chance, flat_shares = chance.flatten(0, 2), shares.flatten(0, 2)
    both, either = (flat_chance * flat_shares).sum(0), (flat_chance**2 + flat_shares**2).sum(0)
    overlap = (1 - (2 * both + 30) / (either + 30)).sum()
    peak, cover = (functional.max_pool2d(x.permute(0, 3, 1, 2), _PATCH_CELLS) for x in (logits, shares))
    patches = functional.binary_cross_entropy_with_logits(peak, (1.5 * cover).clamp(max=1)) * shares.shape[-1]
    return 8 * cells + 0.25 * overlap + 3 * patches + 0.6 * kinds


def _close_up_loss(logits: Tensor, truth: Tensor, weight: Tensor, moves: Tensor, sides: Tensor) -> Tensor:
    present = functional.binary_cross_entropy_with_logits(logits, truth, weight, reduction="none")[:, ANY_KNOT_AT:]
    kinds = functional.cross_entropy(logits[:, :ANY_KNOT_AT], truth[:, :ANY_KNOT_AT], reduction="sum")
    measured = sides.isfinite()
    placed = functional.smooth_l1_loss(moves[measured], sides[measured], reduction="sum", beta=0.5)
    return (present.sum() + kinds + 0.25 * placed) / len(logits)
