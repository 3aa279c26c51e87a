"""Eight floats as one value inside Numba kernels. LLVM maps them onto AVX2 or NEON registers.

Numba's cache does not notice a change here: touch `lda_kernels.py` after one.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH = 8
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _Lanes()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """The floats of a contiguous array from a flat offset."""
    return _LANES(array, types.uint64), lambda *call: call[1].load(_address(*call), align=4)


@intrinsic
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    def generate(*call: Any) -> None:
        call[1].store(call[3][2], _address(*call), align=4)

    return types.void(array, types.uint64, _LANES), generate


@intrinsic
def spread(typing: Any, value: Any) -> Any:
    """One float in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(ir.Constant(_VECTOR, None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None))

    return _LANES(types.float32), generate


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.fmuladd.v8f32"), arguments)

    return _LANES(_LANES, _LANES, _LANES), generate


@intrinsic
def totals(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The sums of four values, in the first four lanes and again in the last four."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def fold(left: Any, right: Any, *orders: list[int]) -> Any:
            masks = (ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), order) for order in orders)
            return builder.fadd(*(builder.shuffle_vector(left, right, mask) for mask in masks))

        neighbours = [0, 2, 8, 10, 4, 6, 12, 14], [1, 3, 9, 11, 5, 7, 13, 15]
        halves = fold(fold(*arguments[:2], *neighbours), fold(*arguments[2:], *neighbours), *neighbours)
        return fold(halves, halves, [0, 1, 2, 3, 4, 5, 6, 7], [4, 5, 6, 7, 0, 1, 2, 3])

    return _LANES(_LANES, _LANES, _LANES, _LANES), generate
