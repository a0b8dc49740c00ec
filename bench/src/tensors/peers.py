"""Times array programs in one Python library: `peers.py cupy|torch|compile|jax|numpy`.

`compile` is torch.compile, and `jax` is jax.jit. Once the library is loaded, the script answers
`{}`. It then reads one request a line, and answers each with `{"ms": ..}` or `{"error": ..}`.
A request names a program, a type, sizes and a number of samples. With no samples, the answer is
the time of one call, which compiles the program if this is its first.
"""

import functools
import importlib
import json
import math
import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any, TypeAlias

Array: TypeAlias = Any
State: TypeAlias = tuple[Array, ...]

PEER = sys.argv[1]
WARM_UP_SAMPLES = 3
SAMPLE_MS = 10
# A compiler is given this many steps of a loop at a time, so that it can fuse them.
STEPS_COMPILED_TOGETHER = 10

# What the libraries print must not be taken for an answer.
answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)


def answer(**fields: object) -> None:
    print(json.dumps(fields), file=answers, flush=True)


def unchanged(function: Callable) -> Callable:
    return function


try:
    if PEER == "cupy":
        import cupy as xp
        from cupyx.scipy.special import erf

        jit = unchanged
        free_memory = xp.get_default_memory_pool().free_all_blocks

        def wait(_: object) -> None:
            xp.cuda.Device().synchronize()

        def normal(*shape: int, dtype: str = "float32") -> Array:
            return xp.random.standard_normal(shape, dtype=dtype)

    elif PEER == "jax":
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        import jax
        import jax.numpy as xp
        from jax.scipy.special import erf

        # Without a GPU, JAX would quietly use the processor.
        jax.devices("gpu")
        jit = jax.jit
        wait = jax.block_until_ready

        def free_memory() -> None:
            """JAX cannot give back its pool."""

        def normal(*shape: int, dtype: str = "float32") -> Array:
            return jax.random.normal(jax.random.key(1, impl="rbg"), shape, dtype)

    elif PEER == "numpy":
        import numpy as xp

        erf = xp.vectorize(math.erf)
        jit = unchanged

        def free_memory() -> None:
            """NumPy has no pool."""

        def wait(_: object) -> None:
            """NumPy is done when it returns."""

        def normal(*shape: int, dtype: str = "float32") -> Array:
            return xp.random.default_rng().standard_normal(shape, dtype=dtype)

    else:
        import torch as xp
        from torch import erf

        # A second size of one program gets kernels of its own.
        jit = functools.partial(xp.compile, dynamic=False) if PEER == "compile" else unchanged
        free_memory = xp.cuda.empty_cache

        def wait(_: object) -> None:
            xp.cuda.synchronize()

        def normal(*shape: int, dtype: str = "float32") -> Array:
            return xp.randn(shape, device="cuda", dtype=getattr(xp, dtype))

    wait(xp.zeros(1))
except Exception as error:
    answer(error=repr(error))
    sys.exit()


def positive(*shape: int, dtype: str = "float32") -> Array:
    return abs(normal(*shape, dtype=dtype)) + 1


def complex_normal(*shape: int) -> Array:
    return normal(*shape) + 1j * normal(*shape)


def black_scholes(s: Array, k: Array, t: Array) -> Array:
    d1 = (xp.log(s / k) + 0.065 * t) / (0.3 * xp.sqrt(t))
    d2 = d1 - 0.3 * xp.sqrt(t)
    asset = s * 0.5 * (1 + erf(d1 * 0.70710678))
    return asset - k * xp.exp(-0.02 * t) * 0.5 * (1 + erf(d2 * 0.70710678))


def softmax(x: Array) -> Array:
    e = xp.exp(x - xp.amax(x, axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def standardize(x: Array) -> Array:
    d = x - x.mean(axis=0)
    return d / xp.sqrt((d * d).mean(axis=0))


def transpose(a: Array, b: Array) -> Array:
    return a + b.T


def heat(u: Array) -> State:
    total = u + xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1)
    return (0.2 * total,)


def kmeans(x: Array, c: Array) -> Array:
    return ((x[:, None, :] - c[None]) ** 2).sum(axis=2).argmin(axis=1)


def nbody(p: Array, m: Array) -> Array:
    d = p[None, :, :] - p[:, None, :]
    return (d * (m[None, :] * ((d * d).sum(axis=2) + 0.01) ** -1.5)[:, :, None]).sum(axis=1)


def mandelbrot(x: Array, y: Array, count: Array, cx: Array, cy: Array) -> State:
    inside = x * x + y * y <= 16
    next_x = xp.where(inside, x * x - y * y + cx, x)
    return next_x, xp.where(inside, 2 * x * y + cy, y), count + inside


def cg(x: Array, r: Array, p: Array) -> State:
    q = 4.01 * p - xp.roll(p, 1, 0) - xp.roll(p, -1, 0) - xp.roll(p, 1, 1) - xp.roll(p, -1, 1)
    old = (r * r).sum()
    alpha = old / (p * q).sum()
    r = r - alpha * q
    return x + alpha * p, r, r + (r * r).sum() / old * p


def convolve(x: Array, h: Array) -> Array:
    return xp.fft.ifft(xp.fft.fft(x) * h)


def deconvolve(guess: Array, image: Array, otf: Array) -> State:
    blurred = xp.fft.irfftn(xp.fft.rfftn(guess) * otf)
    return (guess * xp.fft.irfftn(xp.fft.rfftn(image / blurred) * xp.conj(otf)),)


def gated(x: Array, w: Array, v: Array) -> Array:
    return xp.nn.functional.silu(x @ w) * (x @ v)


def attention(q: Array, k: Array, v: Array) -> Array:
    from torch.nn.attention import SDPBackend, sdpa_kernel

    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        return xp.nn.functional.scaled_dot_product_attention(q, k, v)


LATTICE_X = [0, 1, 0, -1, 0, 1, -1, -1, 1]
LATTICE_Y = [0, 0, 1, 0, -1, 1, 1, -1, -1]
LATTICE_WEIGHTS = [4 / 9] + [1 / 9] * 4 + [1 / 36] * 4


def lattice(f: Array, cx: Array, cy: Array, weights: Array) -> State:
    density = f.sum(axis=0)
    ux = (f * cx).sum(axis=0) / density
    uy = (f * cy).sum(axis=0) / density
    cu = 3 * (cx * ux + cy * uy)
    equilibrium = density * weights * (1 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy))
    f = f + 1.2 * (equilibrium - f)
    return (xp.stack([xp.roll(f[i], (LATTICE_Y[i], LATTICE_X[i]), (0, 1)) for i in range(9)]),)


def edges(image: Array) -> Array:
    wide = (image[:, :-2] + image[:, 1:-1] + image[:, 2:]) / 3
    blurred = (wide[:-2] + wide[1:-1] + wide[2:]) / 3
    across = blurred[:, 2:] - blurred[:, :-2]
    down = blurred[2:] - blurred[:-2]
    gx = across[:-2] + 2 * across[1:-1] + across[2:]
    gy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    return xp.sqrt(gx * gx + gy * gy)


def pagerank(rank: Array, degree: Array, sources: Array, targets: Array) -> State:
    received = xp.zeros_like(rank)
    xp.add.at(received, targets, (rank / degree)[sources])
    return (0.15 + 0.85 * received,)


def binomial(spot: Array, strike: Array, steps: int) -> Array:
    log_up = 0.3 / math.sqrt(steps)
    up = math.exp(log_up)
    growth = math.exp(0.02 / steps)
    chance = (growth - 1 / up) / (up - 1 / up)
    prices = spot * xp.exp((2 * xp.arange(steps + 1, dtype=spot.dtype) - steps) * log_up)
    values = xp.maximum(strike - prices, 0)
    for _ in range(steps):
        prices = prices[:, :-1] * up
        held = values[:, 1:] * (chance / growth) + values[:, :-1] * ((1 - chance) / growth)
        values = xp.maximum(held, strike - prices)
    return values


def network(x: Array, w1: Array, b1: Array, w2: Array, b2: Array) -> Array:
    return softmax(xp.maximum(x @ w1 + b1, 0) @ w2 + b2)


def repeated(function: Callable, steps: int) -> Callable:
    """Feeds the result back as the first inputs, as a time loop does."""

    def loop(*state: Array) -> State:
        for _ in range(steps):
            result = function(*state)
            state = (*result, *state[len(result) :])
        return result

    return loop


@functools.cache
def compiled_loop(function: Callable, steps: int) -> Callable:
    several_steps = jit(repeated(function, STEPS_COMPILED_TOGETHER))
    return repeated(several_steps, steps // STEPS_COMPILED_TOGETHER)


@functools.cache
def compiled(function: Callable) -> Callable:
    return jit(function)


@functools.cache
def compiled_normal(draws: int) -> Callable:
    return jit(lambda: normal(draws))


@functools.cache
def compiled_monte_carlo(draws: int) -> Callable:
    return jit(lambda s: xp.clip(s * xp.exp(0.2 * normal(draws) + 0.03) - 100, 0, None).mean())


def scipy_function(name: str) -> Callable:
    """Such as `ndimage.shift`, from the SciPy that goes with the library."""
    module, function = name.split(".")
    package = "cupyx.scipy" if PEER == "cupy" else "scipy"
    return getattr(importlib.import_module(f"{package}.{module}"), function)


def linalg_operands(function: str, count: int, rows: int, columns: int) -> list[Array]:
    """CuPy has quicker ways for a matrix that is in no batch."""
    batch = [count] if count > 1 else []
    a = normal(*batch, rows, columns)
    if function in ("solve", "lstsq"):
        return [a, normal(*batch, rows, 1)]
    if function in ("slogdet", "cholesky", "eigh"):
        return [a @ a.swapaxes(-1, -2) / rows + xp.eye(rows, dtype="float32")]
    return [a]


def prepare(program: str, dtype: str, sizes: list[int]) -> tuple[Callable, list[Array]]:
    """A program, and its inputs."""
    match program, sizes:
        case "black_scholes", [options]:
            return compiled(black_scholes), [positive(options) for _ in range(3)]
        case "softmax", shape:
            return compiled(softmax), [normal(*shape)]
        case "standardize", shape:
            return compiled(standardize), [normal(*shape)]
        case "transpose", [side]:
            return compiled(transpose), [normal(side, side), normal(side, side)]
        case "heat", [side, steps]:
            return compiled_loop(heat, steps), [normal(side, side)]
        case "kmeans", [points, centres, features]:
            return compiled(kmeans), [normal(points, features), normal(centres, features)]
        case "nbody", [bodies]:
            return compiled(nbody), [normal(bodies, 3), positive(bodies)]
        case "monte_carlo", [draws]:
            return compiled_monte_carlo(draws), [positive(1) * 0 + 100]
        case "mandelbrot", [side, steps]:
            cx = normal(side, side)
            cy = normal(side, side)
            return compiled_loop(mandelbrot, steps), [cx, cy, cx * 0, cx, cy]
        case "cg", [side, steps]:
            b = normal(side, side)
            return compiled_loop(cg, steps), [b * 0, b, b]
        case "normal", [draws]:
            return compiled_normal(draws), []
        case "convolve", [rows, length]:
            return compiled(convolve), [complex_normal(rows, length), complex_normal(length)]
        case "deconvolve", [side, steps]:
            image = positive(side, side, side)
            psf = abs(normal(side, side, side))
            return compiled_loop(deconvolve, steps), [image, image, xp.fft.rfftn(psf / psf.sum())]
        case "gated", [rows, columns, inner]:
            shapes = [(rows, inner), (inner, columns), (inner, columns)]
            return compiled(gated), [normal(*shape, dtype=dtype) for shape in shapes]
        case "attention", shape:
            return attention, [normal(*shape, dtype=dtype) for _ in range(3)]
        case "matmul", [side]:
            return xp.matmul, [normal(side, side), normal(side, side)]
        case "lattice", [height, width, steps]:
            tables = [LATTICE_X, LATTICE_Y, LATTICE_WEIGHTS]
            cx, cy, weights = (xp.array(table, dtype).reshape(9, 1, 1) for table in tables)
            f = weights * (1 + 0.05 * normal(9, height, width, dtype=dtype))
            return repeated(lattice, steps), [f, cx, cy, weights]
        case "edges", shape:
            return edges, [normal(*shape, dtype=dtype)]
        case "pagerank", [pages, links, steps]:
            sources, targets = (xp.random.randint(0, pages, links, "int32") for _ in range(2))
            degree = xp.zeros(pages, dtype)
            xp.add.at(degree, sources, 1)
            state = [xp.ones(pages, dtype), xp.maximum(degree, 1), sources, targets]
            return repeated(pagerank, steps), state
        case "binomial", [options, steps]:
            prices = [positive(options, 1, dtype=dtype) for _ in range(2)]
            return functools.partial(binomial, steps=steps), prices
        case "network", [batch, inputs, hidden, classes]:
            shapes = [(inputs, hidden), (hidden,), (hidden, classes), (classes,)]
            parameters = [0.05 * normal(*shape, dtype=dtype) for shape in shapes]
            return network, [normal(batch, inputs, dtype=dtype), *parameters]
        case "ndimage.convolve" | "signal.fftconvolve", shapes:
            rank = len(shapes) // 2
            mode = "reflect" if program == "ndimage.convolve" else "same"
            function = functools.partial(scipy_function(program), mode=mode)
            return function, [normal(*shapes[:rank]), positive(*shapes[rank:])]
        case "ndimage.gaussian_filter" | "ndimage.uniform_filter", [*shape, width]:
            return lambda x: scipy_function(program)(x, width), [normal(*shape)]
        case "ndimage.shift", shape:
            shift = scipy_function(program)
            return lambda x: shift(x, 0.25, order=1, mode="grid-wrap"), [normal(*shape)]
        case "lstsq", shape:
            return functools.partial(xp.linalg.lstsq, rcond=None), linalg_operands(program, *shape)
        case "solve" | "inv" | "slogdet" | "cholesky" | "qr" | "eigh" | "svd", shape:
            return getattr(xp.linalg, program), linalg_operands(program, *shape)
    raise ValueError(f"there is no program {program} of the sizes {sizes}")


def measure(program: str, dtype: str, sizes: list[int], samples: int) -> float:
    """The median time of a call, in milliseconds."""
    function, inputs = prepare(program, dtype, sizes)
    wait(inputs)

    def sample(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            result = function(*inputs)
        wait(result)
        return (time.perf_counter() - start) * 1e3 / calls

    if samples == 0:
        return sample(1)
    calls = 1
    for _ in range(WARM_UP_SAMPLES):
        calls = max(1, int(SAMPLE_MS / sample(calls)))
    return statistics.median(sample(calls) for _ in range(samples))


answer()
for line in sys.stdin:
    try:
        outcome = {"ms": measure(**json.loads(line))}
    except Exception as error:
        outcome = {"error": repr(error)[:400]}
    free_memory()
    answer(**outcome)
