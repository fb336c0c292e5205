"""Rounds a layer's weights to small whole numbers, with little change to its answers.

Each weight's rounding error is made up for by those not yet rounded, as far as their inputs go with its own
(Frantar and others 2022, GPTQ).
"""

import torch
from torch import Tensor
from torch.nn import functional

from edge.vision.weights import LayerShape

_TOP = 127
# The mean size of a channel's weights, at most. With small weights, AVX2 can add more products in 16 bits.
_MEAN_OF_MASK, _MEAN_OF_POINT = 9, 18
_DAMPING = 0.02  # of the inputs' mean square. It keeps the weights right for inputs unlike those that were measured.


def input_products(inputs: Tensor, shape: LayerShape) -> Tensor:
    """The product of each two of a mask's inputs, summed over some of its places on a batch."""
    along, across = shape.size
    masks = functional.unfold(inputs, shape.size, padding=(along // 2, across // 2), stride=2)
    masks = masks.unflatten(1, (inputs.shape[1], -1)).permute(0, 3, 2, 1).flatten(2).flatten(0, 1)
    return masks.T @ masks


def rounded(weights: Tensor, products: Tensor) -> tuple[Tensor, Tensor]:
    """Whole `weights` (out, along, across, in), and what one step of them is worth in each output channel."""
    left, most_mean = weights.flatten(1), _MEAN_OF_POINT if weights.shape[1:3] == (1, 1) else _MEAN_OF_MASK
    step = torch.maximum(left.abs().amax(1) / _TOP, left.abs().mean(1) / most_mean).clamp(min=1e-12)
    left = left / step[:, None]
    damping = _DAMPING * products.diag().mean().clamp(min=1e-12) * torch.eye(len(products))
    shares = torch.linalg.cholesky(torch.linalg.inv((products + damping).double()), upper=True).float()
    for n in range(len(shares)):
        whole = left[:, n].round().clamp(-_TOP, _TOP)
        left[:, n + 1 :] -= torch.outer(left[:, n] - whole, shares[n, n + 1 :] / shares[n, n])
        left[:, n] = whole
    return left.view(weights.shape), step
