"""8-bit convolution: the cell network's inner loops.

LLVM does not find dot-product instructions in plain loops, so one tile of the output is written as vector IR.
Sums are exact integers and the scaling uses no fused operation, so every processor gives the same bytes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from edge.compiled import kernel

TILE_POSITIONS = 10
TILE_CHANNELS = 32
MAX_ROWS = 64  # of input in one call. The rings hold these and each layer's lag.

# A tensor's rows lie at `address + (row & ring) * row_bytes`, with a position of zeros before and after each.
TENSOR = np.dtype([(name, np.int64) for name in ("address", "ring", "row_bytes", "width", "channels", "rows")])
# `weights` is int8 [tile][row of the mask][four inputs][channel][4]; `factors` is float32 [tile][3][channel].
LAYER = np.dtype([(name, np.int64) for name in ("weights", "factors", "along", "across", "stride", "up", "skip")])

_I8, _I16, _I32, _I64, _F32 = ir.IntType(8), ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()
_Vector = ir.VectorType
_ARM_WITH_DOT = ("cortex-a55", "cortex-a76", "cortex-a77", "cortex-a78", "neoverse", "apple")


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _pick(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, _Vector(_I32, len(lanes))(lanes))


def _repeat(builder: Any, value: Any, lanes: int) -> Any:
    return _pick(builder, builder.insert_element(_Vector(value.type, 1)(ir.Undefined), value, _I32(0)), [0] * lanes)


def _dot_vnni(builder: Any, total: Any, values: Any, weights: Any) -> Any:
    if binding.llvm_version_info < (22,):  # It took its bytes as words until then.
        values, weights = builder.bitcast(values, total.type), builder.bitcast(weights, total.type)
    return _call(builder, "llvm.x86.avx512.vpdpbusd.512", total.type, total, values, weights)


def _dot_avx2(builder: Any, total: Any, values: Any, weights: Any) -> Any:
    pairs = _call(builder, "llvm.x86.avx2.pmadd.ub.sw", _Vector(_I16, 16), values, weights)
    return builder.add(total, _call(builder, "llvm.x86.avx2.pmadd.wd", total.type, pairs, pairs.type([1] * 16)))


def _dot_sdot(builder: Any, total: Any, values: Any, weights: Any) -> Any:
    return _call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", total.type, total, weights, values)


def _pair_sums(builder: Any, values: Any, weights: Any) -> Any:
    """Two products of 7-bit numbers fit 16 bits."""
    products = builder.mul(builder.sext(values, _Vector(_I16, 16)), builder.sext(weights, _Vector(_I16, 16)))
    return builder.add(*(_pick(builder, products, list(range(odd, 16, 2))) for odd in (0, 1)))


def _dot_neon(builder: Any, total: Any, values: Any, weights: Any) -> Any:
    pairs = _pair_sums(builder, values, weights)
    return builder.add(total, _call(builder, "llvm.aarch64.neon.saddlp.v4i32.v8i16", total.type, pairs))


def _dot_plain(builder: Any, total: Any, values: Any, weights: Any) -> Any:
    pairs = _pair_sums(builder, values, weights)
    halves = (builder.sext(_pick(builder, pairs, list(range(odd, 8, 2))), total.type) for odd in (0, 1))
    return builder.add(total, builder.add(*halves))


class _Unit(NamedTuple):
    """A processor's dot product, and the block of sums that its registers hold."""

    dot: Callable[[Any, Any, Any, Any], Any]
    lanes: int
    vectors: int
    positions: int


def _unit_of(triple: str, cpu: str, features: str) -> _Unit:
    has = set(features.split(","))
    if "+avx512vnni" in has:
        return _Unit(_dot_vnni, 16, 2, 10)
    if "+avx2" in has:
        return _Unit(_dot_avx2, 8, 2, 5)
    if triple.startswith(("aarch64", "arm64")):
        return _Unit(_dot_sdot if "+dotprod" in has or cpu.startswith(_ARM_WITH_DOT) else _dot_neon, 4, 4, 5)
    return _Unit(_dot_plain, 4, 4, 5)


def _emit_tile(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    rows, row_count, offset, step, run, weights, factors, skip, out, out_step, top = arguments
    unit = _unit_of(*context.codegen().magic_tuple())
    words, floats, octets = _Vector(_I32, unit.lanes), _Vector(_F32, unit.lanes), _Vector(_I8, 4 * unit.lanes)
    narrow = _Vector(_I8, unit.lanes)

    def at(kind: Any, base: Any, *terms: tuple[Any, Any]) -> Any:
        """A pointer to `base` plus the products in `terms`."""
        distance = _I64(0)
        for pair in terms:
            distance = builder.add(distance, builder.mul(*(_I64(n) if isinstance(n, int) else n for n in pair)))
        return builder.bitcast(builder.gep(builder.inttoptr(base, _I8.as_pointer()), [distance]), kind.as_pointer())

    def load(kind: Any, base: Any, *terms: tuple[Any, Any]) -> Any:
        return builder.load(at(kind, base, *terms), align=1)

    def block(first_position: Any, first_channel: Any) -> None:
        positions = [builder.add(first_position, _I64(n)) for n in range(unit.positions)]
        channels = [builder.add(first_channel, _I64(n * unit.lanes)) for n in range(unit.vectors)]
        sums = [[cgutils.alloca_once_value(builder, words(None)) for _ in channels] for _ in positions]
        with cgutils.for_range(builder, row_count) as mask_row:
            row = builder.add(load(_I64, rows, (mask_row.index, 8)), offset)
            with cgutils.for_range(builder, run) as quad:
                index = builder.add(builder.mul(mask_row.index, run), quad.index)
                taps = [load(octets, weights, (index, 4 * TILE_CHANNELS), (channel, 4)) for channel in channels]
                for position, totals in zip(positions, sums, strict=True):
                    four = load(_I32, row, (position, step), (quad.index, 4))
                    values = builder.bitcast(_repeat(builder, four, unit.lanes), octets)
                    for total, tap in zip(totals, taps, strict=True):
                        builder.store(unit.dot(builder, builder.load(total), values, tap), total)
        highest = _repeat(builder, builder.trunc(top, _I32), unit.lanes)
        for n, channel in enumerate(channels):
            scale, bias, skip_scale = (load(floats, factors, (k, 4 * TILE_CHANNELS), (channel, 4)) for k in range(3))
            for position, totals in zip(positions, sums, strict=True):
                place = ((position, out_step), (channel, 1))
                value = builder.fadd(builder.fmul(builder.sitofp(builder.load(totals[n]), floats), scale), bias)
                skipped = builder.sitofp(builder.zext(load(narrow, skip, *place), words), floats)
                whole = builder.fptosi(builder.fadd(value, builder.fmul(skipped, skip_scale)), words)
                whole = builder.select(builder.icmp_signed(">", whole, words(None)), whole, words(None))
                whole = builder.select(builder.icmp_signed("<", whole, highest), whole, highest)
                builder.store(builder.trunc(whole, narrow), at(narrow, out, *place), align=1)

    with (
        cgutils.for_range_slice(builder, _I64(0), _I64(TILE_CHANNELS), _I64(unit.lanes * unit.vectors)) as (channel, _),
        cgutils.for_range_slice(builder, _I64(0), _I64(TILE_POSITIONS), _I64(unit.positions)) as (position, _),
    ):
        block(position, channel)
    return context.get_dummy_value()


@intrinsic
def _tile(_typing, rows, row_count, offset, step, run, weights, factors, skip, out, out_step, top):  # type: ignore[no-untyped-def]
    """Ten positions by 32 channels. All arguments are addresses or counts; `rows` lists the mask's source rows."""
    return types.void(*[types.int64] * 11), _emit_tile


@intrinsic
def _pointer(_typing, address):  # type: ignore[no-untyped-def]
    pointer = types.CPointer(types.uint8)
    return pointer(types.int64), lambda context, builder, _, args: builder.inttoptr(args[0], _I8.as_pointer())


@kernel
def _row(tensor: Any, y: int) -> int:
    return tensor.address + (y & tensor.ring) * tensor.row_bytes


@kernel
def advance(layers: np.ndarray, tensors: np.ndarray, zeros: int, rows: np.ndarray, ended: bool) -> None:
    """Work out every row that the features so far settle, or all that are left if the board has `ended`."""
    for n in range(len(layers)):
        layer, source, target = layers[n], tensors[n], tensors[n + 1]
        last, reach = n == len(layers) - 1, layer.along // 2
        # With nothing to skip from, the factor is zero and any readable bytes will do.
        skipped = tensors[layer.skip] if layer.skip >= 0 else target
        ready = -(-max(source.rows - (0 if ended else reach), 0) // layer.stride) << layer.up
        ready = min(ready, skipped.rows) if layer.skip >= 0 else ready
        # Doubling makes two positions, side by side, from each of the source's.
        width, channels = (source.width, 2 * target.channels) if layer.up else (target.width, target.channels)
        run, step = layer.across * source.channels // 4, layer.stride * source.channels
        for y in range(target.rows, ready):
            for k in range(layer.along):
                source_y = (y >> layer.up) * layer.stride + k - reach
                rows[k] = _row(source, source_y) if 0 <= source_y < source.rows else zeros
            for channel in range(0, channels, TILE_CHANNELS):
                tile = ((y & layer.up) * channels + channel) // TILE_CHANNELS
                weights = layer.weights + tile * layer.along * run * 4 * TILE_CHANNELS
                factors = layer.factors + tile * 12 * TILE_CHANNELS
                for start in range(0, width, TILE_POSITIONS):
                    x = max(min(start, width - TILE_POSITIONS), 0)  # The last tile overlaps the one before.
                    offset, place = x * step - layer.across // 2 * source.channels, x * channels + channel
                    skip, out = _row(skipped, y) + place, _row(target, y) + place
                    top = 255 if last else 127
                    _tile(rows.ctypes.data, layer.along, offset, step, run, weights, factors, skip, out, channels, top)
            if not last:
                beyond = _pointer(_row(target, y) + target.width * target.channels)
                for channel in range(target.channels):
                    beyond[channel] = 0
        target.rows = max(ready, target.rows)
