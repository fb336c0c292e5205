"""The cell and close-up networks in PyTorch, and their passage to and from the 8-bit form that a node runs."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.teach.network.rounding import input_products, rounded
from edge.vision.weights import LOGIT_STEPS, Layer, LayerShape

_POINT = (1, 1)
# A U-Net on positions of two cells, 2.2 x 2.7 mm. Most weights sit on its coarser grids, where they cost little.
BODY = (
    LayerShape(32, _POINT),
    LayerShape(32, (3, 1), skip=1),
    LayerShape(64, stride=2),
    LayerShape(32),
    LayerShape(64, stride=2),
    LayerShape(64, skip=5),
    LayerShape(96, stride=2),
    LayerShape(96, skip=7),
    LayerShape(96, skip=8),
    LayerShape(96, skip=9),
    LayerShape(64, _POINT, up=True, skip=6),
    LayerShape(64, skip=11),
    LayerShape(64, skip=12),
    LayerShape(32, _POINT, up=True, skip=4),
    LayerShape(32, skip=14),
    LayerShape(32, _POINT, up=True, skip=2),
)
CLOSE_UP_BODY = (
    LayerShape(32, _POINT),
    LayerShape(32, stride=2),
    LayerShape(32, skip=2),
    LayerShape(64, stride=2),
    LayerShape(64, skip=4),
    LayerShape(64, stride=2),
    LayerShape(64, skip=6),
)
_TOP = 127
_RARE_LOGIT = -5.0


def head_for(outputs: Sequence[str]) -> LayerShape:
    """Two cells to a position, each with room for every output."""
    return LayerShape(2 * -(-len(outputs) // 16) * 16, _POINT)


class _Step(nn.Module):
    def __init__(self, shape: LayerShape, inputs: int, normed: bool) -> None:
        super().__init__()
        self.shape = shape
        channels = shape.channels * (4 if shape.up else 1)
        fan_in = shape.size[0] * shape.size[1] * inputs
        # A matrix, because the Muon optimiser takes nothing else.
        self.weight = nn.Parameter(torch.randn(channels, fan_in) / fan_in**0.5)
        self.bias = nn.Parameter(torch.zeros(channels))
        self.norm = nn.BatchNorm2d(channels, momentum=0.02) if normed else None

    def forward(self, x: Tensor, skip: Tensor | None) -> Tensor:
        along, across = self.shape.size
        kernel = self.weight.view(len(self.weight), along, across, -1).permute(0, 3, 1, 2)
        x = functional.conv2d(x, kernel, None if self.norm else self.bias, self.shape.stride, (along // 2, across // 2))
        if self.norm:
            x = self.norm(x)
        if self.shape.up:
            count, _, height, width = x.shape
            dealt = x.permute(0, 2, 3, 1).reshape(count, height, width, 2, -1).transpose(2, 3)
            x = dealt.reshape(count, 2 * height, 2 * width, -1).permute(0, 3, 1, 2)
        return x if skip is None else x[:, :, : skip.shape[2], : skip.shape[3]] + skip

    def folded(self) -> tuple[Tensor, Tensor]:
        if self.norm is None:
            return self.weight, self.bias
        assert self.norm.running_var is not None and self.norm.running_mean is not None
        gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
        return self.weight * gain[:, None], self.norm.bias - self.norm.running_mean * gain


class Model(nn.Module):
    """From bytes (count, rows, cells, feature) to logits (count, rows, cells, output)."""

    def __init__(self, outputs: Sequence[str], sample: Tensor, body: Sequence[LayerShape], normed: bool = True):
        super().__init__()
        self.outputs = tuple(outputs)
        shapes = (*body, head_for(outputs))
        inputs = (2 * sample.shape[-1], *(shape.channels for shape in body))
        self.steps = [_Step(s, count, normed and s is not shapes[-1]) for s, count in zip(shapes, inputs, strict=True)]
        self.registered = nn.ModuleList(self.steps)
        flat = sample.reshape(-1, sample.shape[-1]).float()
        self.centre, self.spread = flat.mean(0).round().repeat(2), (flat.std(0) + 4).repeat(2)
        nn.init.constant_(self.steps[-1].bias, _RARE_LOGIT)

    def tensors(self, features: Tensor) -> list[Tensor]:
        paired = features.reshape(*features.shape[:2], -1, len(self.centre))
        tensors = [((paired - self.centre) / self.spread).permute(0, 3, 1, 2)]
        for step in self.steps:
            x = step(tensors[-1], tensors[step.shape.skip] if step.shape.skip >= 0 else None)
            tensors.append(x if step is self.steps[-1] else x.relu_())
        return tensors

    def forward(self, features: Tensor) -> Tensor:
        logits = self.tensors(features)[-1].permute(0, 2, 3, 1)
        return logits.reshape(*logits.shape[:2], 2 * logits.shape[2], -1)[..., : len(self.outputs)]

    @torch.no_grad()
    def quantised(self, batches: Sequence[Tensor]) -> tuple[Layer, ...]:
        """Each channel gets the step that fits nearly all its values on `batches`."""
        self.eval()
        peaks, products = [], [torch.zeros(())] * len(self.steps)
        for batch in batches:
            tensors = self.tensors(batch)[:-1]
            peaks.append([x.amax((2, 3)) for x in tensors[1:]])
            products = [
                total + input_products(x, step.shape)
                for total, x, step in zip(products, tensors, self.steps, strict=True)
            ]
        tops = [torch.cat(layer).quantile(0.98, 0) for layer in zip(*peaks, strict=True)]
        units = [1 / self.spread, *(top.clamp(min=0.05 * float(top.max())) / _TOP for top in tops)]
        units.append(torch.full((self.steps[-1].shape.channels,), 1 / LOGIT_STEPS))
        layers = []
        for n, step in enumerate(self.steps):
            weight, bias = step.folded()
            weight = weight.view(len(weight), *step.shape.size, -1) * units[n]
            each_unit = units[n].repeat(math.prod(step.shape.size))
            whole, size = rounded(weight, products[n] / torch.outer(each_unit, each_unit), step.shape)
            if n == 0:
                bias = bias - (whole * self.centre).sum((1, 2, 3)) * size
            unit = units[n + 1].repeat(4 if step.shape.up else 1)
            bias = bias / unit + (128 if step is self.steps[-1] else 0)
            skip = units[step.shape.skip] / units[n + 1] if step.shape.skip >= 0 else torch.zeros(step.shape.channels)
            layers.append(
                Layer(step.shape, whole.to(torch.int8).numpy(), (size / unit).numpy(), bias.numpy(), skip.numpy())
            )
        return tuple(layers)

    @classmethod
    @torch.no_grad()
    def resumed(cls, start: Sequence[Layer], known: int, outputs: Sequence[str], sample: Tensor) -> "Model":
        """A network that answers as `start` does. The first `known` of `outputs` are those of `start`."""
        network = cls(outputs, sample, [layer.shape for layer in start[:-1]], normed=False)
        units = [1 / network.spread]
        for step, layer in zip(network.steps, start, strict=True):
            weight = torch.tensor(layer.weights * layer.scale[:, None, None, None])
            bias = torch.tensor(layer.bias)
            if step is network.steps[0]:
                bias += (weight * network.centre).sum((1, 2, 3))
            weight = (weight / units[-1]).flatten(1)
            if step is network.steps[-1]:
                new_weight, new_bias = step.weight.view(2, -1, weight.shape[1]), step.bias.view(2, -1)
                new_weight *= 0.1
                new_weight[:, :known] = weight.view(2, -1, weight.shape[1])[:, :known] / LOGIT_STEPS
                new_bias[:, :known] = (bias.view(2, -1)[:, :known] - 128) / LOGIT_STEPS
                break
            # A skip is added unscaled here, which fixes the unit of the tensor that it joins.
            unit = torch.full((layer.shape.channels,), 8 / _TOP)
            units.append(units[layer.shape.skip] / torch.tensor(layer.skip_scale) if layer.shape.skip >= 0 else unit)
            unit = units[-1].repeat(4 if layer.shape.up else 1)
            step.weight.copy_(weight * unit[:, None])
            step.bias.copy_(bias * unit)
        return network
