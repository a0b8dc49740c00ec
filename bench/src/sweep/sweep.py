"""Makes the sweep's inputs, and times its cases, in NumPy on one thread.

Once NumPy is loaded, the script answers `{}`. It then reads one request a line, which calls a
function of `REQUESTS` with its other fields, and answers with the result or `{"error": ..}`.
Inputs and cases are expressions. They can use `xp`, which is NumPy, the number of items `n`, the
`side` of a square of that many, the generator `rng`, an array `out` of `n` floats to write to, the
inputs, and the functions of `HELPERS`.
"""

import json
import math
import os
import sys
import time
import zlib
from collections.abc import Callable
from typing import Any, TypeAlias

# The libraries behind NumPy's products read these as they load.
for variable in ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"]:
    os.environ[variable] = "1"

Array: TypeAlias = Any
Answer: TypeAlias = dict[str, Any]


def answer(fields: Answer) -> None:
    print(json.dumps(fields, allow_nan=False), flush=True)


try:
    import numpy as xp
except ImportError as error:
    answer({"error": repr(error)})
    sys.exit()


def counted(*arrays: Array) -> tuple[Array, ...]:
    """The arrays after the length of the first, which a primitive returns."""
    return len(arrays[0]), *arrays


def differences(items: Array, output: Array) -> Array:
    output[0] = items[0]
    xp.subtract(items[1:], items[:-1], out=output[1:])
    return output


def merged(first: Array, second: Array) -> Array:
    """The stable sort finds the two sorted runs, and merges them."""
    both = xp.concatenate([first, second])
    both.sort(stable=True)
    return both


def heads(keys: Array) -> Array:
    """Whether each key begins a run."""
    return xp.concatenate([[True], keys[1:] != keys[:-1]])


def runs(keys: Array) -> tuple[Array, Array]:
    """The start and the length of each run."""
    starts = xp.flatnonzero(heads(keys))
    return starts, xp.diff(starts, append=len(keys))


def long_runs(keys: Array) -> tuple[Array, Array]:
    starts, lengths = runs(keys)
    is_long = lengths > 1
    return starts[is_long], lengths[is_long]


def run_length_encode(keys: Array) -> tuple[Array, Array]:
    starts, lengths = runs(keys)
    return keys[starts], lengths


def sum_by_key(keys: Array, values: Array) -> tuple[Array, Array]:
    starts = xp.flatnonzero(heads(keys))
    return keys[starts], xp.add.reduceat(values, starts)


def restarted_sums(items: Array, starts: Array, lengths: Array) -> Array:
    """Cumulative sums that begin again at each start."""
    sums = xp.cumsum(items, dtype=items.dtype)
    return sums - xp.repeat(sums[starts] - items[starts], lengths)


def split(items: Array, mask: Array) -> tuple[Array, Array]:
    return items.compress(mask), items.compress(~mask)


def split_three_ways(items: Array, first: Array, second: Array) -> tuple[Array, ...]:
    return items.compress(first), items.compress(second & ~first), items.compress(~(first | second))


def taken(positions: Array, *arrays: Array) -> tuple[Array, ...]:
    return tuple(array.take(positions) for array in arrays)


def sort_row_pairs(keys: Array, values: Array, direction: int) -> tuple[Array, Array]:
    order = keys.argsort(1)[:, ::direction]
    return xp.take_along_axis(keys, order, 1), xp.take_along_axis(values, order, 1)


def least(keys: Array, count: int) -> Array:
    """The positions of the least keys, in order."""
    positions = xp.argpartition(keys, count)[:count]
    return positions[keys[positions].argsort()]


def copy_ranges(items: Array, offsets: Array, destinations: Array, output: Array) -> Array:
    shifts = xp.repeat(destinations - offsets[:-1], xp.diff(offsets))
    output[xp.arange(len(items)) + shifts] = items
    return output


def assigned(array: Array, index: object, values: Array) -> Array:
    copy = array.copy()
    copy[index] = values
    return copy


def added_at(array: Array, index: Array, values: Array) -> Array:
    copy = array.copy()
    xp.add.at(copy, index, values)
    return copy


def softmax(x: Array) -> Array:
    powers = xp.exp(x - x.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)


HELPERS = [
    counted, differences, merged, heads, runs, long_runs, run_length_encode, sum_by_key,
    restarted_sums, split, split_three_ways, taken, sort_row_pairs, least, copy_ranges, assigned,
    added_at, softmax,
]  # fmt: skip

# The expression of each input.
recipes: dict[str, str] = {}
# What an expression can name. An input is added when one first does.
scope: dict[str, Any] = {}


def compiled(expression: str) -> Callable:
    """A function that evaluates `expression`, whose inputs have been made."""
    function = eval(f"lambda: ({expression})", scope)
    for name in function.__code__.co_names:
        if name in recipes and name not in scope:
            make = compiled(recipes[name])
            # An input is the same whichever were made before it.
            scope["rng"] = xp.random.default_rng(zlib.crc32(name.encode()))
            scope[name] = make()
    return function


def begin(items: int, inputs: dict[str, str]) -> Answer:
    """Sets the size, and forgets the inputs of the last one."""
    recipes.update(inputs)
    scope.clear()
    scope.update({helper.__name__: helper for helper in HELPERS})
    scope.update(xp=xp, n=items, side=math.isqrt(items), rng=xp.random.default_rng(0))
    scope["out"] = xp.ones(items, "f4")
    return {}


def write(name: str, dtype: str, path: str) -> Answer:
    """Writes an input's elements to a file, row by row."""
    array = compiled(name)()
    if array.dtype != dtype:
        raise TypeError(f"{name} is of {array.dtype}, not {dtype}")
    array.tofile(path)
    return {"shape": array.shape}


def excerpt(result: Array, count: int) -> Answer:
    """A result's length, and some of its elements with their positions, from first to last."""
    elements = xp.ravel(result)
    if xp.iscomplexobj(elements):
        elements = elements.view(elements.real.dtype)
    positions = xp.linspace(0, len(elements) - 1, min(count, len(elements))).round().astype(int)
    values = elements[positions].astype(float)
    return {"len": len(elements), "positions": positions.tolist(), "values": values.tolist()}


def measure(expression: str, calls: int, seconds: float, checked: int) -> Answer:
    """The least time of at most `calls` calls, or of those that start within `seconds`."""
    function = compiled(expression)
    times = []
    while len(times) < calls and sum(times) < seconds:
        # The last result is freed first, so that the next can have its memory.
        results = None
        start = time.perf_counter()
        results = function()
        times.append(time.perf_counter() - start)
    if not isinstance(results, tuple):
        results = (results,)
    return {"ms": min(times) * 1e3, "results": [excerpt(result, checked) for result in results]}


REQUESTS = {request.__name__: request for request in [begin, write, measure]}

answer({})
for line in sys.stdin:
    fields = json.loads(line)
    try:
        answer(REQUESTS[fields.pop("request")](**fields))
    except Exception as error:
        answer({"error": repr(error)[:400]})
