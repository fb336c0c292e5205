"""Fits the face network to scenes that are drawn as it goes. This needs PyTorch."""

from collections import deque

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from edge.teach.muon import muon_step
from edge.teach.network.model import Model
from edge.teach.outline.scenes import draw_scene
from edge.teach.outline.sheet import Sheet
from edge.teach.outline.wood import WoodStock
from edge.vision.outline.blocks import BLOCK_COLUMNS, BLOCK_FEATURES, BLOCK_ROWS, describe_blocks
from edge.vision.outline.face import OUTPUTS
from edge.vision.weights import Layer, LayerShape

_POINT = (1, 1)
# A U-Net on positions of two blocks. It sees about 150 mm to each side, and 100 mm ahead and behind.
BODY = (
    LayerShape(32, _POINT),
    LayerShape(32, stride=2),
    LayerShape(32, skip=2),
    LayerShape(32, stride=2),
    LayerShape(32, skip=4),
    LayerShape(32, skip=5),
    LayerShape(32, _POINT, up=True, skip=3),
    LayerShape(32, skip=7),
    LayerShape(32, _POINT, up=True, skip=1),
    LayerShape(32, _POINT, skip=9),
)
# Count, rows and columns of cells: from a strip of one camera frame to a wide view.
_BATCHES = ((12, 56, 160), (6, 104, 200), (16, 30, 184), (8, 82, 144), (5, 60, 360), (6, 128, 152))
_USES_OF_A_BATCH, _KEPT_BATCHES = 2, 1000
_MUON_RATE, _ADAM_RATE, _WEIGHT_DECAY = 0.012, 0.005, 0.02
_WARM_UP_STEPS, _SLOWING_SHARE = 100, 0.8
_MAX_GRADIENT = 1.0
_BORDER_WEIGHT = 2.0  # more, for a block that an edge or an end crosses


def fit(stock: WoodStock, steps: int, rng: Generator) -> tuple[Layer, ...]:
    torch.manual_seed(int(rng.integers(1 << 31)))
    gauge = [_batch(stock, rng, *size)[0] for size in _BATCHES * 4]
    model = Model(OUTPUTS, torch.cat([batch.flatten(0, 2) for batch in gauge]), BODY)
    model.steps[-1].bias.data.zero_()
    hidden = [layer.weight for layer in model.steps[:-1]]
    momenta = [torch.zeros_like(weight) for weight in hidden]
    rest = [value for value in model.parameters() if all(value is not weight for weight in hidden)]
    adam = torch.optim.AdamW(rest, weight_decay=0.0, fused=True)
    kept: deque[tuple[Tensor, Tensor]] = deque(maxlen=_KEPT_BATCHES)
    mean_loss = 0.0
    for step in (progress := trange(steps, desc="face network", unit="step", mininterval=5)):
        fresh = step % _USES_OF_A_BATCH == 0
        if fresh:
            kept.append(_batch(stock, rng, *_BATCHES[rng.integers(len(_BATCHES))]))
        features, cover = kept[-1 if fresh else rng.integers(len(kept))]
        loss = _loss(model(features), cover / 255)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), _MAX_GRADIENT)
        pace = min((step + 1) / _WARM_UP_STEPS, 1.0, (1 - step / steps) / _SLOWING_SHARE)
        adam.param_groups[0]["lr"] = _ADAM_RATE * pace
        adam.step()
        for weight, momentum in zip(hidden, momenta, strict=True):
            muon_step(weight, momentum, _MUON_RATE * pace, _WEIGHT_DECAY)
        model.zero_grad()
        mean_loss += (loss.item() - mean_loss) / min(step + 1, _WARM_UP_STEPS)
        progress.set_postfix(loss=f"{mean_loss:.4f}", refresh=False)
    return model.quantised(gauge)


def _loss(logits: Tensor, cover: Tensor) -> Tensor:
    crossed = cover.amax(-1, keepdim=True) - cover.amin(-1, keepdim=True)
    return functional.binary_cross_entropy_with_logits(logits, cover, 1 + _BORDER_WEIGHT * crossed)


def _batch(stock: WoodStock, rng: Generator, count: int, rows: int, columns: int) -> tuple[Tensor, Tensor]:
    """Each block's features, and how far a board covers each of its cells, from 0 to 255."""
    blocks = rows // BLOCK_ROWS, columns // BLOCK_COLUMNS
    features = np.empty((count, *blocks, len(BLOCK_FEATURES)), np.uint8)
    covers = np.empty((count, *blocks, BLOCK_ROWS, BLOCK_COLUMNS), np.uint8)
    for n in range(count):
        cells, cover = draw_scene(Sheet(rng, rows, columns), stock)
        describe_blocks(cells, features[n])
        covers[n] = 255 * cover.clip(0, 1).reshape(blocks[0], BLOCK_ROWS, -1, BLOCK_COLUMNS).swapaxes(1, 2)
    return torch.from_numpy(features), torch.from_numpy(covers).flatten(3)
