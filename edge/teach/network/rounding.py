"""Rounds a layer's weights to small whole numbers, with little change to its answers.

Each weight's rounding error is made up for by those not yet rounded, as far as their inputs go with its own
(Frantar and others 2022, GPTQ).
"""

import torch
from torch import Tensor
from torch.nn import functional

from edge.vision.network.winograd import fullness
from edge.vision.weights import LayerShape

_TOP = 127
# The mean size of a channel's weights, at most. With small weights, AVX2 can add more products in 16 bits.
_MEAN_OF_MASK, _MEAN_OF_POINT = 9, 18
_ROOM = 1.03  # for the rounding to come out otherwise, when a channel is made smaller
_DAMPING = 0.02  # of the inputs' mean square. It keeps the weights right for inputs unlike those that were measured.


def input_products(inputs: Tensor, shape: LayerShape) -> Tensor:
    """The product of each two of a mask's inputs, summed over some of its places on a batch."""
    along, across = shape.size
    masks = functional.unfold(inputs, shape.size, padding=(along // 2, across // 2), stride=2)
    masks = masks.unflatten(1, (inputs.shape[1], -1)).permute(0, 3, 2, 1).flatten(2).flatten(0, 1)
    return masks.T @ masks


def rounded(weights: Tensor, products: Tensor, shape: LayerShape) -> tuple[Tensor, Tensor]:
    """Whole `weights` (out, along, across, in), and what one step of them is worth in each output channel."""
    sizes, most_mean = weights.flatten(1).abs(), _MEAN_OF_POINT if shape.size == (1, 1) else _MEAN_OF_MASK
    step = torch.maximum(sizes.amax(1) / _TOP, sizes.mean(1) / most_mean).clamp(min=1e-12)
    damping = _DAMPING * products.diag().mean().clamp(min=1e-12) * torch.eye(len(products))
    shares = torch.linalg.cholesky(torch.linalg.inv((products + damping).double()), upper=True).float()
    while True:
        whole = _in_turn(weights.flatten(1) / step[:, None], shares).view(weights.shape)
        full = torch.from_numpy(fullness(whole.numpy())) if shape.suits_winograd else torch.zeros(())
        if not (full > 1).any():
            return whole, step
        step = torch.where(full > 1, step * full * _ROOM, step)


def _in_turn(left: Tensor, shares: Tensor) -> Tensor:
    for n in range(len(shares)):
        whole = left[:, n].round().clamp(-_TOP, _TOP)
        left[:, n + 1 :] -= torch.outer(left[:, n] - whole, shares[n, n + 1 :] / shares[n, n])
        left[:, n] = whole
    return left
