"""One tile of an 8-bit convolution's output as LLVM vector code, with a dot product for each kind of processor.

LLVM does not find dot-product instructions in plain loops. Sums are exact integers and the scaling uses no fused
operation, so every processor gives the same bytes.
"""

from collections.abc import Callable
from itertools import chain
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
    unsigned: bool = False  # It takes its inputs as bytes without a sign.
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


def unit_of(triple: str, cpu: str, features: str) -> Unit:
    has = set(features.split(","))
    if "+avx512vnni" in has:
        return Unit(_dot_vnni, 16, 2, 10, unsigned=True)
    if "+avx2" in has:
        return Unit(_dot_avx2, 8, 2, 5, unsigned=True, in_spans=True)
    is_arm = triple.startswith(("aarch64", "arm64"))
    if is_arm and ("+dotprod" in has or cpu.startswith(_ARM_WITH_DOT)):
        return Unit(_dot_sdot, 4, 4, 5, quads=2)
    return Unit(_dot_neon if is_arm else _dot_plain, 4, 4, 4, in_halves=True)  # More would spill registers.


UNIT = unit_of(*cpu_target.target_context.codegen().magic_tuple())
MAX_MASK_ROWS = 3
SUM_BYTES = 4 * UNIT.channels  # of a position


class Tile(NamedTuple):
    """Addresses, counts, and distances in bytes. `packed` lays out what they point to."""

    rows: Any  # lists the addresses of the mask's source rows
    row_count: Any
    offset: Any  # of the first position in each of them
    steps: Any  # lists the distance from there to each position. Given only one, LLVM adds it up inside the loop.
    quads: Any  # in a row of the mask
    weights: Any
    spans: Any
    span_step: Any  # from one row of the mask to the next
    sums: Any  # where to put them: int32, by position and channel


def emit_sums(code: Code, unit: Unit, tile: Tile) -> None:
    words, vector_bytes = Vector(I32, unit.lanes), 4 * unit.lanes
    place = (code.sub(tile.row_count, I64(1)), 4 * unit.channels)
    firsts = [code.read(words, tile.spans, place, n * vector_bytes) for n in range(unit.vectors)]
    stored = [
        [code.pointer(words, tile.sums, (position * unit.vectors + n) * vector_bytes) for n in range(unit.vectors)]
        for position in range(unit.positions)
    ]
    # With spans, the registers are needed for the 16-bit sums.
    sums = stored if unit.in_spans else [[code.variable(words) for _ in firsts] for _ in stored]
    _start(code, sums, firsts)
    for mask_row in code.each(I64(0), tile.row_count):
        row = code.add(code.read(I64, tile.rows, (mask_row, 8)), tile.offset)
        weights = code.add(tile.weights, code.mul(mask_row, code.mul(tile.quads, I64(4 * unit.channels))))
        if unit.in_spans:
            _add_spans(code, unit, tile, sums, row, weights, code.add(tile.spans, code.mul(mask_row, tile.span_step)))
        else:
            _add_quads(code, unit, tile, sums, row, weights, I64(0), tile.quads)
    if not unit.in_spans:
        for total, target in zip(chain(*sums), chain(*stored), strict=True):
            code.store(code.load(total), target)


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
        code.fence("seq_cst", "singlethread")  # It costs nothing, and stops LLVM from keeping copies of `sums`.
        _start(code, narrow, [code.read(halves, span, 4 * n * unit.lanes) for n in range(unit.vectors)])
        stop = code.read(I64, span, 4 * unit.channels)
        _add_quads(code, unit, tile, narrow, row, weights, code.load(start), stop)
        code.store(stop, start)
        for parts, totals in zip(narrow, sums, strict=True):
            for part, total in zip(parts, totals, strict=True):
                ones = halves([1] * halves.count)
                wide = code.named("llvm.x86.avx2.pmadd.wd", Vector(I32, unit.lanes), code.load(part), ones)
                code.store(code.add(code.load(total), wide), total)


@vector_code
def add_up(code: Code, left: Any, right: Any, *arguments: Any) -> None:
    """The sums of these positions, for `UNIT.channels`. The other arguments are a `Tile` at position 0.

    The last tile overlaps the one before, so a few more sums on either side may be written.
    """
    row = Tile(*arguments)
    step = code.read(I64, row.steps, 8)

    def emit(start: Any, positions: int) -> None:
        x = code.least(start, code.sub(right, I64(positions)))
        x = code.sub(x, code.least(x, I64(0)))
        offset, sums = code.add(row.offset, code.mul(x, step)), code.add(row.sums, code.mul(x, I64(SUM_BYTES)))
        emit_sums(code, UNIT._replace(positions=positions), row._replace(offset=offset, sums=sums))

    for start in code.each(left, right, UNIT.positions):
        if UNIT.positions % 2:
            emit(start, UNIT.positions)
            continue
        with code.if_else(code.icmp_signed(">", code.sub(right, start), I64(UNIT.positions // 2))) as branches:
            for positions, branch in zip((UNIT.positions, UNIT.positions // 2), branches, strict=True):
                with branch:
                    emit(start, positions)


@vector_code
def write_bytes(code: Code, sums: Any, positions: Any, factors: Any, skip: Any, out: Any, step: Any, top: Any) -> None:
    """Scale the sums, add the tensor at `skip` unless that is 0, and keep them from 0 to `top`."""
    floats, words = Vector(F32, UNIT.channels), Vector(I32, UNIT.channels)
    scale, bias, skip_scale = (code.read(floats, factors, 4 * n * UNIT.channels) for n in range(3))
    highest = code.spread(top, I8, UNIT.channels)
    with code.if_else(code.icmp_unsigned("==", skip, I64(0))) as branches:
        for skips, branch in enumerate(branches):
            with branch:
                for position in code.each(I64(0), positions):
                    total = code.read(words, sums, (position, SUM_BYTES))
                    value = code.fadd(code.fmul(code.sitofp(total, floats), scale), bias)
                    if skips:
                        skipped = code.lanes(I8, UNIT.channels, skip, (position, step)).to(I32).value
                        value = code.fadd(value, code.fmul(code.sitofp(skipped, floats), skip_scale))
                    whole = Lanes(code, code.fptosi(value, words)).most(0).least(255).to(I8)
                    whole.least(highest).write(out, (position, step))
