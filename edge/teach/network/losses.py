"""What the cell and close-up networks are trained to make small. This needs PyTorch.

Each batch shows its wood twice. Beside being right, a network must give both showings the same answer: a board
that is scanned again should get the same grades, even where the labels leave room for doubt.
"""

import torch
from torch import Tensor
from torch.nn import functional

from edge.teach.network.samples import ANY_KNOT_AT

_PATCH_CELLS = (8, 16)  # 22 x 18 mm
_SAME_TRUTH = 0.15  # Where two showings' shares differ by more, the shift between them has moved a border.


def cell_loss(logits: Tensor, shares: Tensor, known: Tensor) -> Tensor:
    """Cells are scored one by one, by overlap, and patch by patch, since a small defect counts as much as a large."""
    logits, shares, known = map(_turned_back, (logits, shares, known))
    kinds = _knot_kind_loss(logits[..., :ANY_KNOT_AT], shares[..., :ANY_KNOT_AT], shares[..., ANY_KNOT_AT] > 0.3)
    logits, shares = logits[..., ANY_KNOT_AT:].contiguous(), shares[..., ANY_KNOT_AT:].contiguous()
    if known.min() < 1:
        logits = torch.where(known[..., None] > 0.5, logits, -20.0)
    chance = logits.sigmoid()
    cells = functional.binary_cross_entropy_with_logits(logits, shares) + 0.5 * _disagreement(chance, shares)
    flat_chance, flat_shares = chance.flatten(0, 2), shares.flatten(0, 2)
    both, either = (flat_chance * flat_shares).sum(0), (flat_chance**2 + flat_shares**2).sum(0)
    overlap = (1 - (2 * both + 30) / (either + 30)).sum()
    peak, cover = (functional.max_pool2d(x.permute(0, 3, 1, 2), _PATCH_CELLS) for x in (logits, shares))
    cover = (1.5 * cover).clamp(max=1)
    patches = functional.binary_cross_entropy_with_logits(peak, cover) + 1.5 * _disagreement(peak.sigmoid(), cover)
    return (8 * cells + 3 * patches) * shares.shape[-1] + 0.25 * overlap + 0.6 * kinds


def close_up_loss(logits: Tensor, truth: Tensor, weight: Tensor, moves: Tensor, sides: Tensor) -> Tensor:
    present = functional.binary_cross_entropy_with_logits(logits, truth, weight, reduction="none")[:, ANY_KNOT_AT:]
    first, second = logits[:, ANY_KNOT_AT:].sigmoid().chunk(2)
    present = present.sum() + 3 * ((first - second) ** 2 * weight[:, ANY_KNOT_AT:].chunk(2)[0]).sum()
    kinds = functional.cross_entropy(logits[:, :ANY_KNOT_AT], truth[:, :ANY_KNOT_AT], reduction="sum")
    kinds = kinds + 2 * (_divergence(*logits[:, :ANY_KNOT_AT].chunk(2)) * truth[:, ANY_KNOT_AT].chunk(2)[0]).sum()
    measured, miss = sides.isfinite(), moves - sides.nan_to_num()
    apart = torch.sub(*miss.chunk(2))[torch.logical_and(*measured.chunk(2))]
    errors = torch.cat([miss[measured], apart])
    placed = functional.smooth_l1_loss(errors, torch.zeros_like(errors), reduction="sum", beta=0.5)
    return (present + kinds + 0.25 * placed) / len(logits)


def _turned_back(batch: Tensor) -> Tensor:
    first, second = batch.chunk(2)
    return torch.cat([first, second.flip(1, 2)])


def _disagreement(chance: Tensor, truth: Tensor) -> Tensor:
    return (torch.sub(*chance.chunk(2)) ** 2 * (torch.sub(*truth.chunk(2)).abs() < _SAME_TRUTH)).mean()


def _divergence(first: Tensor, second: Tensor) -> Tensor:
    """Kullback and Leibler's, both ways, between two sets of logits for kinds that exclude one another."""
    return ((first.softmax(-1) - second.softmax(-1)) * (first - second)).sum(-1)


def _knot_kind_loss(logits: Tensor, shares: Tensor, in_knot: Tensor) -> Tensor:
    # A cell weighs less the more knot there is around it, so that large knots do not drown the small.
    weight = functional.avg_pool2d(in_knot[:, None].float(), (5, 9), 1, (2, 4))[:, 0].clamp(min=1e-3) ** -2
    wrong = functional.cross_entropy(logits[in_knot], shares[in_knot], reduction="none") * weight[in_knot]
    in_both = torch.logical_and(*in_knot.chunk(2))
    unsteady = _divergence(*(half[in_both] for half in logits.chunk(2))) * weight.chunk(2)[0][in_both]
    return (wrong.sum() + 2 * unsteady.sum()) / (weight[in_knot].sum() + 20)
