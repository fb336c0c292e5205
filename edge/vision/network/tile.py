"""One tile of an 8-bit convolution's output as LLVM vector code, with a dot product for each kind of processor.

LLVM does not find dot-product instructions in plain loops. Sums are exact integers and the scaling uses no fused
operation, so every processor gives the same bytes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import binding
from numba.core import cgutils
from numba.core.registry import cpu_target

from edge.vision.ops.vector_code import F32, I8, I16, I32, I64, Code, Lanes, Vector, vector_code

_ARM_WITH_DOT = ("cortex-a55", "cortex-a76", "cortex-a77", "cortex-a78", "neoverse", "apple")


def _dot_vnni(code: Code, total: Any, values: Any, weights: Any) -> Any:
    if binding.llvm_version_info < (22,):  # It took its bytes as words until then.
        values, weights = code.bitcast(values, total.type), code.bitcast(weights, total.type)
    return code.named("llvm.x86.avx512.vpdpbusd.512", total.type, total, values, weights)


def _dot_avx2(code: Code, total: Any, values: Any, weights: Any) -> Any:
    return code.add(total, code.named("llvm.x86.avx2.pmadd.ub.sw", total.type, values, weights))


def _dot_sdot(code: Code, total: Any, values: Any, weights: Any) -> Any:
    return code.named("llvm.aarch64.neon.sdot.v4i32.v16i8", total.type, total, weights, values)


def _half_sums(code: Code, values: Any, weights: Any) -> Any:
    """Two products of 7-bit numbers fit 16 bits."""
    halves = (
        [code.sext(code.pick(each, range(n, n + 8)), Vector(I16, 8)) for each in (values, weights)] for n in (0, 8)
    )
    return code.add(*(code.mul(*half) for half in halves))


def _dot_neon(code: Code, total: Any, values: Any, weights: Any) -> Any:
    pairs = _half_sums(code, values, weights)
    return code.add(total, code.named("llvm.aarch64.neon.saddlp.v4i32.v8i16", total.type, pairs))


def _dot_plain(code: Code, total: Any, values: Any, weights: Any) -> Any:
    pairs = _half_sums(code, values, weights)
    return code.add(total, code.add(*(code.sext(code.pick(pairs, range(odd, 8, 2)), total.type) for odd in (0, 1))))


class Unit(NamedTuple):
    """A processor's dot product, which adds four products to a lane, and the sums that its registers hold."""

    dot: Callable[[Code, Any, Any, Any], Any]
    lanes: int
    vectors: int
    positions: int
    quads: int = 1  # of four inputs, in one turn of the loop
    in_halves: bool = False  # A vector holds the first two inputs of every lane, and then the last two.
    # It adds in 16 bits, two sums to a lane, for a span of inputs whose weights cannot overflow them.
    in_spans: bool = False

    @property
    def channels(self) -> int:
        return self.lanes * self.vectors

    @property
    def span_bytes(self) -> int:
        """What its 16-bit sums start from, and then a vector for the quad before which it ends."""
        return 4 * (self.channels + self.lanes)

    @property
    def head_bytes(self) -> int:
        """Before a row's spans: its first 32-bit sums for each count of rows, and a vector for where the spans end."""
        return 4 * (MAX_MASK_ROWS * self.channels + self.lanes)

    @property
    def fewest_positions(self) -> int:
        return self.positions if self.positions % 2 else self.positions // 2


def unit_of(triple: str, cpu: str, features: str) -> Unit:
    has = set(features.split(","))
    if "+avx512vnni" in has:
        return Unit(_dot_vnni, 16, 2, 10)
    if "+avx2" in has:
        return Unit(_dot_avx2, 8, 2, 5, in_spans=True)
    is_arm = triple.startswith(("aarch64", "arm64"))
    if is_arm and ("+dotprod" in has or cpu.startswith(_ARM_WITH_DOT)):
        return Unit(_dot_sdot, 4, 4, 5, quads=2)
    return Unit(_dot_neon if is_arm else _dot_plain, 4, 4, 4, in_halves=True)  # More would spill registers.


UNIT = unit_of(*cpu_target.target_context.codegen().magic_tuple())
MAX_MASK_ROWS = 3


class Tile(NamedTuple):
    """The arguments of `tile`: addresses, counts, and distances in bytes. `packed` lays out what they point to."""

    positions: Any  # that are wanted; a whole or a half tile is written
    rows: Any  # lists the addresses of the mask's source rows
    row_count: Any
    offset: Any  # of the first position in each of them
    steps: Any  # lists the distance from there to each position. Given only one, LLVM adds it up inside the loop.
    quads: Any  # in a row of the mask
    weights: Any
    spans: Any
    span_step: Any  # from one row of the mask to the next
    factors: Any
    skip: Any  # 0 if there is none
    out: Any
    out_step: Any
    top: Any  # the highest value


def emit_tile(code: Code, unit: Unit, tile: Tile) -> None:
    words, vector_bytes = Vector(I32, unit.lanes), 4 * unit.lanes
    firsts = [words(None)] * unit.vectors
    if unit.in_spans:
        place = (code.sub(tile.row_count, I64(1)), 4 * unit.channels)
        firsts = [code.read(words, tile.spans, place, n * vector_bytes) for n in range(unit.vectors)]
    sums = [[code.variable(words) for _ in firsts] for _ in range(unit.positions)]
    _start(code, sums, firsts)
    for mask_row in code.each(I64(0), tile.row_count):
        row = code.add(code.read(I64, tile.rows, (mask_row, 8)), tile.offset)
        weights = code.add(tile.weights, code.mul(mask_row, code.mul(tile.quads, I64(4 * unit.channels))))
        if unit.in_spans:
            _add_spans(code, unit, tile, sums, row, weights, code.add(tile.spans, code.mul(mask_row, tile.span_step)))
        else:
            _add_quads(code, unit, tile, sums, row, weights, I64(0), tile.quads)
    with code.if_else(code.icmp_unsigned("==", tile.skip, I64(0))) as branches:
        for skips, branch in enumerate(branches):
            with branch:
                _write_bytes(code, unit, tile, sums, bool(skips))


def _start(code: Code, sums: list[list[Any]], firsts: list[Any]) -> None:
    for totals in sums:
        for total, first in zip(totals, firsts, strict=True):
            code.store(first, total)


def _add_quads(code: Code, unit: Unit, tile: Tile, sums: list, row: Any, weights: Any, start: Any, stop: Any) -> None:
    octets = Vector(I8, 4 * unit.lanes)
    spread = [n // unit.lanes * 2 + byte for n in range(2 * unit.lanes) for byte in (0, 1)]
    steps = [I64(0), *(code.read(I64, tile.steps, 8 * n) for n in range(1, unit.positions))]
    for first in code.each(start, stop, unit.quads):
        inputs = [code.read(Vector(I8, 4 * unit.quads), row, (first, 4), step) for step in steps]
        for quad in range(unit.quads):
            taps = [
                code.read(octets, weights, (first, 4 * unit.channels), 4 * (quad * unit.channels + n * unit.lanes))
                for n in range(unit.vectors)
            ]
            for some, totals in zip(inputs, sums, strict=True):
                if unit.in_halves:
                    values = code.pick(some, spread)
                else:
                    values = code.bitcast(
                        code.pick(code.bitcast(some, Vector(I32, unit.quads)), [quad] * unit.lanes), octets
                    )
                for total, tap in zip(totals, taps, strict=True):
                    code.store(unit.dot(code, code.load(total), values, tap), total)


def _add_spans(code: Code, unit: Unit, tile: Tile, sums: list, row: Any, weights: Any, spans: Any) -> None:
    """Widening takes the multiplier as long as the products do, so it is done as seldom as the weights allow."""
    halves = Vector(I16, 2 * unit.lanes)
    narrow = [[code.variable(halves) for _ in totals] for totals in sums]
    start = cgutils.alloca_once_value(code, I64(0))
    spans_end = code.add(spans, code.read(I64, spans, MAX_MASK_ROWS * 4 * unit.channels))
    for span in code.each(code.add(spans, I64(unit.head_bytes)), spans_end, unit.span_bytes):
        _start(code, narrow, [code.read(halves, span, 4 * n * unit.lanes) for n in range(unit.vectors)])
        stop = code.read(I64, span, 4 * unit.channels)
        _add_quads(code, unit, tile, narrow, row, weights, code.load(start), stop)
        code.store(stop, start)
        for parts, totals in zip(narrow, sums, strict=True):
            for part, total in zip(parts, totals, strict=True):
                ones = halves([1] * halves.count)
                wide = code.named("llvm.x86.avx2.pmadd.wd", Vector(I32, unit.lanes), code.load(part), ones)
                code.store(code.add(code.load(total), wide), total)


def _write_bytes(code: Code, unit: Unit, tile: Tile, sums: list[list[Any]], skips: bool) -> None:
    floats, words, octets = (Vector(kind, unit.channels) for kind in (F32, I32, I8))
    scale, bias, skip_scale = (code.read(floats, tile.factors, 4 * n * unit.channels) for n in range(3))
    highest = code.spread(tile.top, I8, unit.channels)
    for position, totals in enumerate(sums):
        total = code.joined([code.load(each) for each in totals])
        value = code.fadd(code.fmul(code.sitofp(total, floats), scale), bias)
        if skips:
            skipped = code.sitofp(code.zext(code.read(octets, tile.skip, (position, tile.out_step)), words), floats)
            value = code.fadd(value, code.fmul(skipped, skip_scale))
        whole = Lanes(code, code.fptosi(value, words)).most(0).least(255).to(I8)
        whole.least(highest).write(tile.out, (position, tile.out_step))


@vector_code
def tile(code: Code, *arguments: Any) -> None:
    """`UNIT.positions` by `UNIT.channels` of output, from the fields of a `Tile`."""
    given = Tile(*arguments)
    if UNIT.fewest_positions == UNIT.positions:
        emit_tile(code, UNIT, given)
        return
    with code.if_else(code.icmp_signed(">", given.positions, I64(UNIT.fewest_positions))) as branches:
        for positions, branch in zip((UNIT.positions, UNIT.fewest_positions), branches, strict=True):
            with branch:
                emit_tile(code, UNIT._replace(positions=positions), given)
