"""Writes LLVM vector code, for the few inner loops that LLVM does not vectorise well by itself."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

I8, I16, I32, I64, F32 = ir.IntType(8), ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()
Vector = ir.VectorType


class Code(ir.IRBuilder):
    """An address is an integer. After it come terms to add: each a number of bytes, or a pair to multiply."""

    def pointer(self, kind: Any, address: Any, *terms: Any) -> Any:
        pointer = self.inttoptr(address, I8.as_pointer())
        for term in terms:
            factors = [I64(n) if isinstance(n, int) else n for n in (term if isinstance(term, tuple) else (term,))]
            pointer = self.gep(pointer, [self.mul(*factors) if len(factors) > 1 else factors[0]])
        return self.bitcast(pointer, kind.as_pointer())

    def read(self, kind: Any, address: Any, *terms: Any) -> Any:
        return self.load(self.pointer(kind, address, *terms), align=1)

    def write(self, value: Any, address: Any, *terms: Any) -> None:
        self.store(value, self.pointer(value.type, address, *terms), align=1)

    def copy(self, source: Any, target: Any, size: Any) -> None:
        cgutils.raw_memcpy(self, self.pointer(I8, target), self.pointer(I8, source), size, 1)

    def clear(self, address: Any, size: Any) -> None:
        with self.if_then(self.icmp_signed(">", size, I64(0))):
            cgutils.memset(self, self.pointer(I8, address), size, 0)

    def prefetch(self, address: Any, *terms: Any) -> None:
        """Ask for bytes that will soon be read. Any address is safe."""
        self.named("llvm.prefetch.p0", ir.VoidType(), self.pointer(I8, address, *terms), I32(0), I32(2), I32(1))

    def variable(self, kind: Any) -> Any:
        return cgutils.alloca_once(self, kind)

    def named(self, name: str, result: Any, *values: Any) -> Any:
        signature = ir.FunctionType(result, [value.type for value in values])
        return self.call(cgutils.get_or_insert_function(self.module, signature, name), values)

    def pick(self, vector: Any, lanes: Iterable[int], second: Any = None) -> Any:
        chosen = list(lanes)
        return self.shuffle_vector(vector, vector if second is None else second, Vector(I32, len(chosen))(chosen))

    def repeat(self, value: Any, lanes: int) -> Any:
        return self.pick(self.insert_element(Vector(value.type, 1)(ir.Undefined), value, I32(0)), [0] * lanes)

    def joined(self, vectors: Sequence[Any]) -> Any:
        """Their count is a power of two."""
        if len(vectors) == 1:
            return vectors[0]
        first, second = self.joined(vectors[: len(vectors) // 2]), self.joined(vectors[len(vectors) // 2 :])
        return self.pick(first, range(2 * first.type.count), second)

    def lanes(self, kind: Any, count: int, address: Any, *terms: Any) -> "Lanes":
        return Lanes(self, self.read(Vector(kind, count), address, *terms))

    def least(self, a: Any, b: Any) -> Any:
        return self.select(self.icmp_signed("<", a, b), a, b)

    def spread(self, number: Any, kind: Any, count: int) -> "Lanes":
        """An int64 in every lane."""
        return Lanes(self, self.repeat(self.trunc(number, kind), count))

    def each(self, start: Any, stop: Any, step: int = 1) -> Iterator[Any]:
        """A loop in the code, which runs at least once. The `for` that writes its body runs only once."""
        before, body = self.block, self.append_basic_block()
        self.branch(body)
        self.position_at_end(body)
        index = self.phi(I64)
        index.add_incoming(start, before)
        yield index
        following, after = self.add(index, I64(step)), self.append_basic_block()
        index.add_incoming(following, self.block)
        self.cbranch(self.icmp_signed("<", following, stop), body, after)
        self.position_at_end(after)

    def each_vector(self, count: Any, lanes: int) -> Iterator[Any]:
        """Where each vector begins, in a row of at least one. The last overlaps the one before."""
        last = self.sub(count, I64(lanes))
        for start in self.each(I64(0), count, lanes):
            yield self.least(start, last)

    def each_part(self, count: Any, lanes: int) -> Iterator[tuple[Any, int]]:
        """As `each_vector`, with the lanes to use. A row that is too short for a vector goes one lane at a time."""
        with self.if_else(self.icmp_signed(">=", count, I64(lanes))) as branches:
            for some, branch in zip((lanes, 1), branches, strict=True):
                with branch:
                    yield from ((start, some) for start in self.each_vector(count, some))


class Lanes:
    """A vector of integers, with Python's operators, which wrap. Only lanes of 32 bits are signed."""

    def __init__(self, code: Code, value: Any) -> None:
        self.code, self.value = code, value
        self.count, self.bits = value.type.count, value.type.element.width
        self._sign = "s" if self.bits == 32 else "u"

    def _with(self, operation: str, other: "Lanes | int") -> "Lanes":
        kind = self.value.type
        operand = other.value if isinstance(other, Lanes) else kind([other] * self.count)
        if hasattr(self.code, operation):
            return Lanes(self.code, getattr(self.code, operation)(self.value, operand))
        return Lanes(
            self.code, self.code.named(f"llvm.{operation}.v{self.count}i{self.bits}", kind, self.value, operand)
        )

    def __add__(self, other: "Lanes | int") -> "Lanes":
        return self._with("add", other)

    def __sub__(self, other: "Lanes | int") -> "Lanes":
        return self._with("sub", other)

    def __mul__(self, other: "Lanes | int") -> "Lanes":
        return self._with("mul", other)

    def __and__(self, other: "Lanes | int") -> "Lanes":
        return self._with("and_", other)

    def __or__(self, other: "Lanes | int") -> "Lanes":
        return self._with("or_", other)

    def __lshift__(self, bits: int) -> "Lanes":
        return self._with("shl", bits)

    def __rshift__(self, bits: int) -> "Lanes":
        return self._with("ashr" if self._sign == "s" else "lshr", bits)

    def __getitem__(self, lanes: slice | Sequence[int]) -> "Lanes":
        return Lanes(
            self.code, self.code.pick(self.value, range(self.count)[lanes] if isinstance(lanes, slice) else lanes)
        )

    def least(self, other: "Lanes | int") -> "Lanes":
        return self._with(f"{self._sign}min", other)

    def most(self, other: "Lanes | int") -> "Lanes":
        return self._with(f"{self._sign}max", other)

    def capped_sum(self, other: "Lanes | int") -> "Lanes":
        return self._with("uadd.sat", other)

    def excess_over(self, other: "Lanes | int") -> "Lanes":
        """0 where there is none."""
        return self._with("usub.sat", other)

    def at_most(self, other: "Lanes") -> "Lanes":
        """1 where that is so, else 0."""
        compare = self.code.icmp_signed if self._sign == "s" else self.code.icmp_unsigned
        return Lanes(self.code, self.code.zext(compare("<=", self.value, other.value), self.value.type))

    def to(self, kind: Any) -> "Lanes":
        """The same numbers in wider or narrower lanes."""
        change = self.code.zext if kind.width > self.bits else self.code.trunc
        return Lanes(self.code, change(self.value, Vector(kind, self.count)))

    def view(self, kind: Any) -> "Lanes":
        """The same bytes in other lanes."""
        return Lanes(self.code, self.code.bitcast(self.value, Vector(kind, self.count * self.bits // kind.width)))

    def write(self, address: Any, *terms: Any) -> None:
        self.code.write(self.value, address, *terms)


def joined(parts: Sequence[Lanes]) -> Lanes:
    return Lanes(parts[0].code, parts[0].code.joined([part.value for part in parts]))


class Array(NamedTuple):
    address: Any
    shape: list[Any]
    row_bytes: Any


def vector_code(emit: Callable[..., None]) -> Any:
    """A kernel calls the result with one tuple. `emit` gets a `Code`, and each item as an int64 or an `Array`."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
        code, arguments = Code(), []
        code.__dict__ = builder.__dict__  # Shared, so that the builder goes on from where the code stops.
        for kind, value in zip(signature.args[0], cgutils.unpack_tuple(code, values[0]), strict=True):
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, code, value)
                shape, strides = (cgutils.unpack_tuple(code, each) for each in (array.shape, array.strides))
                arguments.append(Array(code.ptrtoint(array.data, I64), shape, strides[0]))
            else:
                arguments.append(context.cast(code, value, kind, types.int64))
        emit(code, *arguments)
        return context.get_dummy_value()

    function = intrinsic(lambda _context, arguments: (types.void(arguments), generate))
    function.source_files = (__file__, inspect.getfile(emit))  # for the kernel cache
    return function
