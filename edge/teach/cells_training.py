"""Trains the cell network. This and `cells_model` are the only users of PyTorch."""

import copy
from collections.abc import Collection, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from edge.board import KNOTS
from edge.teach.cells_model import CellNetwork
from edge.teach.cells_samples import Samples
from edge.vision.weights import ANY_KNOT, Weights

# Count, size in pixels and parts. Small crops see more defects for the time; large ones keep the far context true.
_BATCHES = ((24, (320, 128), 1), (32, (256, 128), 1), (12, (384, 224), 1), (24, (320, 128), 1), (12, (256, 160), 2))
_PATCH_CELLS = (8, 16)  # 22 x 18 mm


def train(samples: Samples, steps: int, seed: int, start: Weights | None, taught: Collection[str]) -> Weights:
    """Outputs of `start` that are not `taught` keep the answers that they gave."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    gauge = [torch.from_numpy(samples.batch(rng, *shape)[0]) for shape in _BATCHES * 2]
    outputs = samples.outputs
    network = CellNetwork.resumed(start, outputs, gauge[0]) if start else CellNetwork(outputs, gauge[0])
    kept = [n for n, name in enumerate(outputs) if start and name not in taught]
    before = copy.deepcopy(network)
    hidden = [step.weight for step in network.steps[:-1]]
    rest = [value for value in network.parameters() if all(value is not weight for weight in hidden)]
    rate = 0.001 if start else 0.01
    optimisers = [
        torch.optim.Muon(hidden, rate, weight_decay=0.0 if start else 0.03),
        torch.optim.AdamW(rest, 0.004, weight_decay=0.0, fused=True),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda step: min((step + 1) / 50, 1.0, 1.5 * (1 - step / steps)))
        for each in optimisers
    ]
    fast = torch.ops.mkldnn._is_mkldnn_bf16_supported()  # Elsewhere bfloat16 is emulated, and slower.
    for step in trange(steps, desc="cell network", unit="step", mininterval=1):
        features, shares, known = map(torch.from_numpy, samples.batch(rng, *_BATCHES[step % len(_BATCHES)]))
        with torch.autocast("cpu", torch.bfloat16, enabled=fast):
            logits = network(features)
            if kept:
                with torch.no_grad():
                    shares[..., kept] = _as_shares(before(features).float(), outputs)[..., kept]
        _loss(logits.float(), shares, known, outputs).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        network.zero_grad()
    return network.quantised(gauge, samples.cubes)


def _rivals(outputs: Sequence[str]) -> slice:
    first = outputs.index(KNOTS[0])
    return slice(first, first + len(KNOTS))


def _as_shares(logits: Tensor, outputs: Sequence[str]) -> Tensor:
    shares, rivals = logits.sigmoid(), _rivals(outputs)
    shares[..., rivals] = logits[..., rivals].softmax(-1) * shares[..., outputs.index(ANY_KNOT), None]
    return shares


def _loss(logits: Tensor, shares: Tensor, known: Tensor, outputs: Sequence[str]) -> Tensor:
    """Cells are scored one by one, by overlap, and patch by patch, since a small defect counts as much as a large."""
    rivals = _rivals(outputs)
    in_knot = shares[..., outputs.index(ANY_KNOT)] > 0.3
    # A cell weighs less the more knot there is around it, so that large knots do not drown the small.
    crowd = functional.avg_pool2d(in_knot[:, None].float(), (5, 9), 1, (2, 4))[:, 0][in_knot]
    kinds = functional.cross_entropy(logits[in_knot][:, rivals], shares[in_knot][:, rivals], reduction="none")
    kinds = (kinds / crowd**2).sum() / ((1 / crowd**2).sum() + 20)

    free = slice(rivals.stop, None)
    logits, shares = logits[..., free].contiguous(), shares[..., free].contiguous()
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
