"""The optimiser step for a network's hidden weights. This needs PyTorch."""

import torch
from torch import Tensor

_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


@torch.no_grad()
def muon_step(weight: Tensor, momentum: Tensor, rate: float, decay: float) -> None:
    """Jordan's Muon: momentum, made orthogonal. PyTorch's own works in bfloat16, which many processors only emulate."""
    assert weight.grad is not None
    update = weight.grad.lerp(momentum.lerp_(weight.grad, 0.05), 0.95)
    tall = len(update) > update.shape[1]
    update = (update.T if tall else update) / update.norm().clamp(min=1e-7)
    linear, cubic, quintic = _NEWTON_SCHULZ
    for _ in range(5):
        square = update @ update.T
        update = torch.addmm(
            update, torch.addmm(square, square, square, beta=cubic, alpha=quintic), update, beta=linear
        )
    weight.mul_(1 - rate * decay)
    weight.sub_(update.T if tall else update, alpha=rate * max(1, len(weight) / weight.shape[1]) ** 0.5)
