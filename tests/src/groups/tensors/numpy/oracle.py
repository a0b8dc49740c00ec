"""Makes operands for the suite's differential test, and compares its results with NumPy's.

Each line of the input is a request in JSON, and is answered by one line. An array travels as its
type, its shape, and its bytes in hexadecimal.
"""

import ctypes
import importlib
import json
import math
import statistics
import sys
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

Message = dict[str, Any]

SPECIAL_FLOATS = [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 2.0, np.inf, -np.inf, np.nan]


def encode(array: np.ndarray) -> Message:
    return {"dtype": array.dtype.name, "shape": array.shape, "bytes": array.tobytes().hex()}


def decode(message: Message) -> np.ndarray:
    elements = np.frombuffer(bytes.fromhex(message["bytes"]), message["dtype"])
    return elements.reshape(message["shape"])


def draw_integers(
    random: np.random.Generator, dtype: np.dtype, count: int, values: str
) -> np.ndarray:
    limits = np.iinfo(dtype)
    if values == "Extreme":
        edges = [
            limits.min,
            limits.min + 1,
            limits.max,
            limits.max - 1,
            0,
            1,
            max(-1, limits.min),
            2,
        ]
        anything = random.integers(limits.min, limits.max, count, dtype)
        return np.where(
            random.random(count) < 0.5, random.choice(np.array(edges, dtype), count), anything
        )
    if values == "Natural":
        return random.integers(0, 7, count, dtype)
    small = random.integers(max(-9, limits.min), 10, count, dtype)
    return np.where(small == 0, dtype.type(3), small) if values == "Nonzero" else small


def draw_floats(
    random: np.random.Generator, dtype: np.dtype, count: int, values: str
) -> np.ndarray:
    if values == "Natural":
        return random.integers(0, 7, count)
    # Half of them are whole or nearly, so that some are equal.
    usual = np.where(
        random.random(count) < 0.5, random.normal(0, 2, count), random.integers(-6, 7, count) / 2
    )
    if values in ("Usual", "Nonzero"):
        return usual
    limits = np.finfo(dtype)
    extremes = [limits.max, limits.min, limits.tiny, limits.smallest_subnormal, limits.eps, 1000.25]
    special = random.choice(SPECIAL_FLOATS + extremes * (values == "Extreme"), count)
    share = 0.6 if values == "Extreme" else 0.15
    return np.where(random.random(count) < share, special, usual)


def make(request: Message) -> Message:
    """An operand. `Values` in the suite says what each kind of them holds."""
    random = np.random.default_rng(request["seed"])
    dtype = np.dtype(request["dtype"])
    count = math.prod(request["shape"])
    values = request["values"]
    if dtype.kind == "b":
        elements = random.random(count) < (2 if values == "Nonzero" else 0.6)
    elif dtype.kind in "iu":
        elements = draw_integers(random, dtype, count, values)
    elif dtype.kind == "f":
        elements = draw_floats(random, dtype, count, values)
    else:
        elements = (
            draw_floats(random, dtype, 2 * count, values).astype(np.float64).view(np.complex128)
        )
    return encode(elements.astype(dtype).reshape(request["shape"]))


def difference(found: np.ndarray, expected: np.ndarray, ulps: float, scale: float) -> str:
    """How two arrays differ, or nothing. With no `ulps` to spare, the sign of a zero counts too."""
    if (found.dtype, found.shape) != (expected.dtype, expected.shape):
        return f"it is {found.dtype} {found.shape}, not {expected.dtype} {expected.shape}"
    if expected.dtype.kind == "c" and not np.all(np.isfinite(expected)):
        # One part may be right although the other is infinite. Beside a NaN it means nothing.
        is_nan = np.isnan(found) & np.isnan(expected)
        parts = [np.where(is_nan, 0, np.stack([z.real, z.imag])) for z in (found, expected)]
        return difference(*parts, ulps, scale)
    agrees = found == expected
    if expected.dtype.kind in "fc":
        agrees = agrees | np.isnan(found) & np.isnan(expected)
        if ulps > 0:
            limits = np.finfo(expected.dtype)
            wide = expected.astype(np.complex128)
            bound = (
                ulps * float(limits.eps) * np.maximum(np.abs(wide), max(scale, float(limits.tiny)))
            )
            agrees = agrees | np.isfinite(expected) & (np.abs(found - wide) <= bound)
        elif expected.dtype.kind == "f":
            agrees = agrees & (np.isnan(expected) | (np.signbit(found) == np.signbit(expected)))
    if np.all(agrees):
        return ""
    at = tuple(int(index) for index in np.argwhere(~np.asarray(agrees))[0])
    return f"element {at} is {found[at]!r}, not {expected[at]!r}"


def check(request: Message) -> Message:
    """Compares the suite's results, or its error, with those of an expression."""
    names = globals() | {"axis": request["axis"], "axes": tuple(request["axes"])}
    operands = {}
    for name, operand in zip("abc", request["operands"], strict=False):
        operands[name] = np.asarray(eval(operand["view"], {"x": decode(operand["array"])}))
    try:
        expected = eval(request["expression"], names | operands)
    except (ValueError, IndexError, OverflowError) as error:
        return {"difference": "" if "error" in request else f"NumPy refuses it: {error!r}"}
    if "error" in request:
        return {"difference": f"it was refused: {request['error']}"}

    expected = expected if isinstance(expected, (tuple, list)) else [expected]
    if len(expected) != len(request["results"]):
        return {"difference": f"there are {len(request['results'])} results, not {len(expected)}"}
    for found, wanted in zip(request["results"], expected, strict=True):
        if text := difference(decode(found), np.asarray(wanted), request["ulps"], request["scale"]):
            shown = "".join(
                f"\n{name} = {operand!r}"
                for name, operand in operands.items()
                if operand.size <= 40
            )
            return {"difference": text + shown}
    return {"difference": ""}


# What follows is for the expressions, where NumPy has no function that means the same.


def precisely(function: Callable[..., Any], *operands: np.ndarray, **options: object) -> np.ndarray:
    """NumPy's function in double precision, rounded once to the type that it would have given."""
    dtype = np.asarray(function(*operands, **options)).dtype
    if dtype.kind not in "fc":
        return function(*operands, **options)
    wide = [operand.astype(np.promote_types(operand.dtype, np.float64)) for operand in operands]
    return np.asarray(function(*wide, **options)).astype(dtype)


def pairwise(function: Callable[..., Any], x: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    """A reduction along `axes`. NumPy adds in pairs, and so accurately, only along the last."""
    last_axes = tuple(range(-len(axes), 0))
    rows = np.ascontiguousarray(np.moveaxis(x, axes, last_axes))
    return precisely(function, rows, axis=last_axes)


def by_element(function: Callable[[float], float], x: np.ndarray) -> np.ndarray:
    """A function of Python's floats, with the type that NumPy gives a sine."""
    return (
        np.array([function(float(element)) for element in x.flat])
        .reshape(x.shape)
        .astype(np.sin(x).dtype)
    )


def from_c(name: str, x: np.ndarray) -> np.ndarray:
    """A function of the C library that Python is linked with."""
    function = getattr(ctypes.CDLL(None), name)
    function.argtypes = [ctypes.c_double]
    function.restype = ctypes.c_double
    return by_element(function, x)


def bessel_i1(x: float) -> float:
    return sum(
        (x / 2) ** (2 * k + 1) / (math.factorial(k) * math.factorial(k + 1)) for k in range(50)
    )


def erfinv(x: float) -> float:
    if abs(x) >= 1:
        return x * math.inf if abs(x) == 1 else math.nan
    return math.copysign(statistics.NormalDist().inv_cdf((1 - abs(x)) / 2), x) / math.sqrt(2)


def rust_divide(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Integers are rounded toward zero."""
    return (x - np.fmod(x, y)) // y if np.result_type(x, y).kind in "iu" else x / y


def rust_cast(x: np.ndarray, dtype: str) -> np.ndarray:
    """A float saturates, and a NaN is zero."""
    if x.dtype.kind not in "fc" or np.dtype(dtype).kind not in "iu":
        return x.astype(dtype)
    limits = np.iinfo(dtype)
    reals = np.nan_to_num(x.real.astype(np.float64))
    return np.array(
        [min(max(int(real), limits.min), limits.max) for real in reals.flat], dtype
    ).reshape(x.shape)


def assigned(x: np.ndarray, index: object, value: object) -> np.ndarray:
    x = x.copy()
    x[index] = value
    return x


def added_at(x: np.ndarray, index: object, value: object) -> np.ndarray:
    x = x.copy()
    np.add.at(x, index, value)
    return x


def descending(x: np.ndarray, axis: int) -> np.ndarray:
    """The positions of a stable sort that has the greatest first, and NaNs last."""
    return np.argsort(-x if x.dtype.kind == "f" else ~x, axis, stable=True)


def dominant(x: np.ndarray) -> np.ndarray:
    return x * 0.125 + np.eye(x.shape[-1], dtype=x.dtype) * 4


def in_kind(function: Callable[..., Any], *operands: np.ndarray, **options: object) -> object:
    """A function of `np.linalg`, which here takes `float16` too, and then gives it."""
    if np.result_type(*operands) != np.float16:
        wide = [operand.astype(np.result_type(*operands)) for operand in operands]
        return function(*wide, **options)
    results = function(*(operand.astype(np.float32) for operand in operands), **options)
    if isinstance(results, tuple):
        return [result.astype(np.float16) for result in results]
    return results.astype(np.float16)


def scipy_fft() -> ModuleType:
    """It is imported on demand, since the other expressions need only NumPy."""
    return importlib.import_module("scipy.fft")


def indices(natural: np.ndarray) -> np.ndarray:
    return natural.real.astype(int) - 3


def centred(extent: int) -> np.ndarray:
    return np.arange(extent) - extent // 2


def main() -> None:
    # Overflows and invalid values are among what is tested.
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        request = json.loads(line)
        answer = check(request) if "expression" in request else make(request)
        print(json.dumps(answer), flush=True)


main()
