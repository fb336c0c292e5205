"""Writes LLVM vector code, for the few inner loops that LLVM does not vectorise well by itself."""

from collections.abc import Iterable, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils

I8, I16, I32, I64, F32 = ir.IntType(8), ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()
Vector = ir.VectorType


class Code(ir.IRBuilder):
    """An address is an integer. After it come terms to add: each a number of bytes, or a pair to multiply."""

    @classmethod
    def of(cls, builder: ir.IRBuilder) -> "Code":
        code = cls()
        code.__dict__ = builder.__dict__  # Shared, so that the builder goes on from where this one stops.
        return code

    def _at(self, kind: Any, address: Any, terms: Iterable[Any]) -> Any:
        pointer = self.inttoptr(address, I8.as_pointer())
        for term in terms:
            factors = [I64(n) if isinstance(n, int) else n for n in (term if isinstance(term, tuple) else (term,))]
            pointer = self.gep(pointer, [self.mul(*factors) if len(factors) > 1 else factors[0]])
        return self.bitcast(pointer, kind.as_pointer())

    def read(self, kind: Any, address: Any, *terms: Any) -> Any:
        return self.load(self._at(kind, address, terms), align=1)

    def write(self, value: Any, address: Any, *terms: Any) -> None:
        self.store(value, self._at(value.type, address, terms), align=1)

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

    def least(self, a: Any, b: Any, signed: bool = True) -> Any:
        return self.select((self.icmp_signed if signed else self.icmp_unsigned)("<", a, b), a, b)

    def clipped(self, vector: Any, low: int, high: int) -> Any:
        lows, highs = (vector.type([limit] * vector.type.count) for limit in (low, high))
        return self.least(self.select(self.icmp_signed(">", vector, lows), vector, lows), highs)
