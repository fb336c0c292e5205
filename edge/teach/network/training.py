"""Trains the cell and close-up networks. This needs PyTorch."""

import copy
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import trange

from edge.kinds import ANY_KNOT, KNOTS
from edge.teach.muon import muon_step
from edge.teach.network.close_up_samples import CloseUps
from edge.teach.network.losses import cell_loss, close_up_loss
from edge.teach.network.model import BODY, CLOSE_UP_BODY, Model
from edge.teach.network.samples import ANY_KNOT_AT, Samples
from edge.vision.network.close_up import GAIN
from edge.vision.weights import LOGIT_STEPS, SIDES, Weights, save_weights

# Count, size in pixels and parts. Small crops see more defects for the time; large ones keep the far context true.
_BATCHES = ((24, (320, 128), 1), (32, (256, 128), 1), (12, (384, 224), 1), (24, (320, 128), 1), (12, (256, 160), 2))
_HAS_BFLOAT16 = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
_LONG_RUN_STEPS, _CHECKPOINT_STEPS = 3000, 2000
# A run ends on more natural pictures. That wins back fine distinctions, and other mills' wood is not forgotten.
_LAST_SHARE, _LAST_VARIETY = 0.12, 0.45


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
        if step > (1 - _LAST_SHARE) * steps:
            samples.variety = min(samples.variety, _LAST_VARIETY)
        features, shares, known = map(torch.from_numpy, samples.batch(rng, *_BATCHES[step % len(_BATCHES)]))
        return cell_loss(_logits(model, features), keep(features, shares), known)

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
        return close_up_loss(answer[:, len(SIDES) :], keep(patches, truth), weight, answer[:, : len(SIDES)], sides)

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
