"""Fits an add-on to its blocks. This needs PyTorch."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from edge.kinds import ANY_KNOT, KNOTS
from edge.teach.add_on.blocks import QUIET_LOGIT, Blocks
from edge.teach.add_on.layers import WIDTH, AddOn, Dense
from edge.teach.add_on.lessons import Aim

_BATCH = 256
_RATE = 0.012
_SURE_LOGIT = 5.0  # No detector asks for more.
_KIND_MARGIN = 1.5  # between the right kind of knot and the others, each way
_FAR = 1000.0
_KEEP_WEIGHT = 2.5  # An answer that was right counts for more than a lesson.
# And so much more for these. People often disagree on whether a knot is dead, and a faint line is much like grain.
_KEEP_MORE = dict.fromkeys(KNOTS, 3) | dict.fromkeys(("crack", "resin", "pith"), 6)
_IDLE_WEIGHT = 0.005  # on all activity, so that the add-on is silent on wood unlike that of its lessons
_GAUGED_ON = 4000  # blocks


class _Model(nn.Module):
    def __init__(self, sample: Sequence[Tensor], outputs: int) -> None:
        super().__init__()
        flat = [tap.flatten(0, -2).float() for tap in sample]
        self.centres, self.spreads = [tap.mean(0) for tap in flat], [tap.std(0) + 4 for tap in flat]
        self.spreads[0] *= 2  # It has many more inputs than the others, and would outweigh them.
        self.context, self.early, self.late = (nn.Linear(tap.shape[-1], WIDTH) for tap in sample)
        self.spread, self.fine = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(WIDTH, 4 * WIDTH)
        with torch.no_grad():  # The four places that a position is dealt out to start alike.
            for layer in (self.spread, self.fine):
                layer.weight.mul_(0.2).add_(torch.eye(WIDTH).repeat(4, 1))
                layer.bias.zero_()
        self.change = nn.Parameter(torch.zeros(outputs, WIDTH))

    def hidden(self, taps: Sequence[Tensor]) -> list[Tensor]:
        context, early, late = ((t - c) / s for t, c, s in zip(taps, self.centres, self.spreads, strict=True))
        found = [self.context(context).relu()]
        found.append(self.spread(found[-1]).relu().view(-1, 4, WIDTH))
        found.append((self.early(early) + found[-1]).relu())
        found.append((self.late(late) + found[-1]).relu())
        return [*found, self.fine(found[-1]).relu().view(-1, 16, WIDTH)]

    @torch.no_grad()
    def add_on(self, outputs: Sequence[str], sample: Sequence[Tensor]) -> AddOn:
        tops = [1.1 * each.flatten(0, -2).amax(0) for each in self.hidden(sample)]
        layers, taps = [], {self.context: 0, self.early: 1, self.late: 2}
        for layer, top in zip((self.context, self.spread, self.early, self.late, self.fine), tops, strict=True):
            weight, bias = layer.weight.data, layer.bias.data
            if layer in taps:
                weight = weight / self.spreads[taps[layer]]
                bias = bias - weight @ self.centres[taps[layer]]
            layers.append(Dense(weight.numpy(), bias.numpy(), top.numpy()))
        context, spread, early, late, fine = layers
        return AddOn(tuple(outputs), context, spread, early, late, fine, self.change.data.numpy())


def fit(blocks: Blocks, raised_to: Mapping[str, float], steps: int, seed: int) -> AddOn:
    """`raised_to` has each output of `blocks`, and the logit that a missed defect must reach there."""
    torch.manual_seed(seed)
    taps = [torch.from_numpy(each) for each in (blocks.context, blocks.early, blocks.late)]
    lowest, highest, weight = _allowed_changes(blocks, raised_to)
    sample = [tap[torch.randperm(len(tap))[:_GAUGED_ON]] for tap in taps]
    model = _Model(sample, len(raised_to))
    adam = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    # An output that has only false alarms can then raise no new one, on any wood. One with only misses loses nothing.
    may_fall, may_rise = (
        torch.from_numpy((blocks.aims == aim).any(axis=(0, 1)))[:, None] for aim in (Aim.LOWER, Aim.RAISE)
    )
    for step in trange(steps, desc="learning", unit="step", leave=False, disable=None):
        adam.param_groups[0]["lr"] = _RATE * min((step + 1) / 20, 1.5 * (1 - step / steps), 1)
        drawn = torch.randint(len(weight), (_BATCH,))
        fine = model.hidden([tap[drawn] for tap in taps])[-1]
        change = fine @ model.change.T
        below, above = (lowest[drawn] - change).relu(), (change - highest[drawn]).relu()
        missed = functional.smooth_l1_loss(below + above, torch.zeros(()).expand_as(change), reduction="none", beta=0.3)
        loss = (missed * weight[drawn]).sum() + _IDLE_WEIGHT * (fine.sum((0, 1)) @ model.change.abs().sum(0))
        adam.zero_grad()
        (loss / _BATCH).backward()
        adam.step()
        model.change.data.clamp_(-_FAR * may_fall, _FAR * may_rise)
    chosen = torch.randperm(len(weight))[: 4 * _GAUGED_ON]
    return model.add_on(list(raised_to), [tap[chosen] for tap in taps])


def _allowed_changes(blocks: Blocks, raised_to: Mapping[str, float]) -> tuple[Tensor, Tensor, Tensor]:
    """The lowest and highest change of each output's logit, and its weight, for each position of two cells."""
    outputs = list(raised_to)
    old, aims = torch.from_numpy(blocks.logits).float(), torch.from_numpy(blocks.aims)
    lowest = torch.where(old > QUIET_LOGIT, (_SURE_LOGIT - old).clamp(max=0), -_FAR)
    highest = torch.where(old < _SURE_LOGIT, (QUIET_LOGIT - old).clamp(min=0), _FAR)
    up, down = torch.tensor(list(raised_to.values())) - old, QUIET_LOGIT - old
    if KNOTS[0] in outputs:  # These only compare the kinds with one another, and only on a knot.
        kinds = [outputs.index(kind) for kind in KNOTS]
        lead = old[..., kinds] - old[..., kinds].topk(2).values.mean(-1, keepdim=True)
        no_knot = old[..., outputs.index(ANY_KNOT), None] < QUIET_LOGIT / 2
        lowest[..., kinds] = highest[..., kinds] = torch.where(no_knot, _FAR, 0.0)
        lowest[..., kinds] *= -1
        up[..., kinds], down[..., kinds] = _KIND_MARGIN - lead, -_KIND_MARGIN - lead
    lowest = torch.where(aims == Aim.RAISE, up, torch.where(aims <= Aim.MAY_RISE, lowest, -_FAR))
    highest = torch.where(
        aims == Aim.LOWER, down, torch.where((aims == Aim.KEEP) | (aims == Aim.MAY_FALL), highest, _FAR)
    )
    # From rows by cells to the order in which two doublings deal out the positions.
    by_position = (-1, 2, 2, 2, 2, 2, len(outputs))
    lowest, highest, aims = (
        each.view(by_position).transpose(2, 3).reshape(-1, 16, 2, len(outputs)) for each in (lowest, highest, aims)
    )
    lowest, highest = lowest.amax(2), highest.amin(2)
    keep = torch.tensor([_KEEP_WEIGHT * _KEEP_MORE.get(name, 1) for name in outputs])
    # The fewer positions of a block that a lesson has, the more each weighs.
    taught = (aims >= Aim.RAISE).any(2)
    return lowest, highest, torch.where(taught, (16 / taught.sum(1, keepdim=True)).sqrt(), keep)
