"""Writes coefficients.rs, the polynomials behind the maths functions. It needs mpmath.

A special function's polynomial interpolates it at Chebyshev's nodes, and is cut off where the
rest of the Chebyshev series is below a quarter of a unit in the last place.

The library's polynomials must be as short as can be. Each is a least-squares fit at those nodes,
weighted by the effect of its error on the function that uses it.
"""

import struct
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from mpmath import mp, mpc, mpf

mp.dps = 40
NODES = 40
BITS = (24, 53)
Function = Callable[[mpf], mpf]


def inverse_erf_ratio(w: mpf) -> mpf:
    x = mp.sqrt(-mp.expm1(-w))
    # 1 - x, without the cancellation.
    tail = mp.exp(-w) / (1 + x)
    return mp.findroot(lambda y: mp.log(mp.erfc(y) / tail), mp.sqrt(w)) / x


def erfcx(x: mpf) -> mpf:
    return mp.exp(x * x) * mp.erfc(x)


def y_rest(order: int, x: mpf) -> mpf:
    singular = mp.log(x) * mp.besselj(order, x) - order / x
    return (mp.bessely(order, x) - 2 / mp.pi * singular) / x**order


def hankel(order: int, u: mpf) -> mpc:
    """P + iQ of Hankel's expansion, at x = 1 / sqrt(u)."""
    x = 1 / mp.sqrt(u)
    phase = x - (2 * order + 1) * mp.pi / 4
    wave = mp.mpc(mp.besselj(order, x), mp.bessely(order, x))
    return wave * mp.expj(-phase) * mp.sqrt(mp.pi * x / 2)


def bessel_fits(n: int) -> Iterator[tuple]:
    over_x = " / x" if n else ""
    singular = "(ln(x) J1(x) - 1 / x)" if n else "ln(x) J0(x)"
    near = [(0, 2, 0), (2, 4, 3), (4, 6, 5), (6, 8, 7)]
    far = [(0, 1 / 64, 0)]
    yield f"J{n}_NEAR", f"J{n}(x){over_x}, of x", lambda x: mp.besselj(n, x) / x**n, near
    yield f"Y{n}_NEAR", f"(Y{n}(x) - 2 / π {singular}){over_x}, of x", lambda x: y_rest(n, x), near
    yield f"P{n}_FAR", f"Hankel's P{n}(x), of 1 / x²", lambda u: hankel(n, u).real, far
    yield f"Q{n}_FAR", f"x Q{n}(x), of 1 / x²", lambda u: hankel(n, u).imag / mp.sqrt(u), far
    yield (
        f"I{n}_NEAR",
        f"I{n}(x){over_x}, of x²",
        lambda u: mp.besseli(n, mp.sqrt(u)) / mp.sqrt(u) ** n,
        [(0, 16, 0), (16, 64, 16)],
    )
    yield (
        f"I{n}_FAR",
        f"I{n}(x) exp(-x) sqrt(x), of 1 / x",
        lambda u: mp.besseli(n, 1 / u) * mp.exp(-1 / u) / mp.sqrt(u),
        [(0, 1 / 16, 1 / 32), (1 / 16, 1 / 8, 3 / 32)],
    )


# A name, what it stands for, the function, and the start, end and centre of each piece.
FITS = [
    ("ERFINV_NEAR", "erfinv(x) / x, of w = -ln(1 - x²)", inverse_erf_ratio, [(0, 6.25, 3)]),
    (
        "ERFINV_FAR",
        "erfinv(x) / x, of sqrt(w)",
        lambda s: inverse_erf_ratio(s * s),
        [(2.5, 4, 3.25), (4, 8, 6), (8, 16, 12), (16, 28, 22)],
    ),
    ("ERFCX_NEAR", "erfcx(x), of x", erfcx, [(0, 0.5, 0), (0.5, 2, 1.25), (2, 4, 3)]),
    (
        "ERFCX_FAR",
        "x erfcx(x), of 1 / x²",
        lambda u: erfcx(1 / mp.sqrt(u)) / mp.sqrt(u),
        [(0, 1 / 16, 1 / 32)],
    ),
    *bessel_fits(0),
    *bessel_fits(1),
]


@dataclass
class WeightedFit:
    """A polynomial of the library."""

    name: str
    meaning: str
    function: Function
    start: float
    # For f32, and for f64.
    ends: tuple[float, float]
    # The relative error of the final result, for each unit of error in the polynomial.
    weight: Function
    # How great that error may be, for f32 and for f64.
    allowed: tuple[float, float]


def roundings(count: float) -> tuple[float, float]:
    return count / 2**24, count / 2**53


def odd_tail(function: Function) -> Function:
    """(f(x) - x) / x³, of x²."""
    return lambda z: (function(mp.sqrt(z)) - mp.sqrt(z)) / mp.sqrt(z) ** 3


WEIGHTED_FITS = [
    WeightedFit(
        "EXP", "(exp(x) - 1 - x) / x², of x", lambda x: (mp.expm1(x) - x) / x**2,
        -0.3467, (0.3467, 0.3467), lambda x: abs(x * x / mp.expm1(x)), roundings(0.4),
    ),
    WeightedFit(
        "ATANH", "2 (atanh(x) - x) / x³, of x²", lambda z: 2 * odd_tail(mp.atanh)(z),
        0, (0.02944, 0.02944), lambda z: z / 2, roundings(0.1),
    ),
    WeightedFit(
        "ATANH_TAIL", "2 (atanh(x) - x - x³ / 3) / x⁵, of x²",
        lambda z: 2 * (odd_tail(mp.atanh)(z) - mpf(1) / 3) / z,
        0, (0.02944, 0.02944), lambda z: z * z / 2, roundings(1 / 2048),
    ),
    WeightedFit(
        "CBRT", "An estimate of cbrt(x), of x", mp.cbrt,
        0.707, (1.415, 1.415), lambda x: 1 / mp.cbrt(x), (1.5e-3, 2e-6),
    ),
    WeightedFit(
        "SIN", "(sin(x) - x) / x³, of x²", odd_tail(mp.sin),
        0, (0.625, 0.617), lambda z: z, roundings(0.2),
    ),
    WeightedFit(
        "COS", "(cos(x) - 1) / x², of x²", lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
        0, (0.625, 0.617), lambda z: z / mp.cos(mp.sqrt(z)), roundings(0.2),
    ),
    WeightedFit(
        "ASIN", "(asin(x) - x) / x³, of x²", odd_tail(mp.asin),
        0, (0.25, 0.25), lambda z: z, roundings(0.2),
    ),
    WeightedFit(
        "ATAN", "(atan(x) - x) / x³, of x²", odd_tail(mp.atan),
        0, (1, 1), lambda z: z, roundings(0.5),
    ),
    WeightedFit(
        "LN_ERFC", "ln(erfc(x)) / x, of x", lambda x: mp.log(mp.erfc(x)) / x,
        0, (4, 6), lambda x: x * mp.erfc(x) / mp.erf(x), roundings(1),
    ),
]  # fmt: skip


def chebyshev_series(function: Function, start: mpf, end: mpf) -> tuple[list[mpf], mpf]:
    """The coefficients, and the size by which their error is measured."""
    angles = [mp.pi * (k + 0.5) / NODES for k in range(NODES)]
    values = [function((start + end + (end - start) * mp.cos(a)) / 2) for a in angles]
    series = [2 * mp.fdot(values, [mp.cos(n * a) for a in angles]) / NODES for n in range(NODES)]
    series[0] /= 2
    sizes = [abs(value) for value in values]
    return series, max(min(sizes), max(sizes) / 8)


def powers(series: list[mpf], start: float, end: float, centre: float) -> list[mpf]:
    """The same polynomial in powers of x - centre, from the constant on."""
    slope = mpf(2) / (end - start)
    shift = (2 * mpf(centre) - start - end) / (end - start)
    total = [mpf(0)] * len(series)
    current = [mpf(1)] + total[1:]
    previous = [shift, slope] + total[2:]
    for coefficient in series:
        total = [t + coefficient * c for t, c in zip(total, current)]
        raised = zip(current, [0, *current], previous)
        following = [2 * (shift * c + slope * lower) - p for c, lower, p in raised]
        previous, current = current, following
    return total


def shortest_single(value: float) -> str:
    bits = struct.pack("f", value)
    texts = (f"{value:.{digits}e}" for digits in range(1, 12))
    return next(text for text in texts if struct.pack("f", float(text)) == bits)


def rounded(value: mpf, bits: int) -> float:
    return struct.unpack("f", struct.pack("f", value))[0] if bits == 24 else float(value)


def piece(function: Function, start: float, end: float, centre: float) -> str:
    series, size = chebyshev_series(function, mpf(start), mpf(end))
    polynomials = []
    for bits in BITS:
        allowed = size / 2 ** (bits + 2)
        count = next(n for n in range(2, NODES) if mp.norm(series[n:], 1) < allowed)
        polynomials.append([rounded(c, bits) for c in powers(series[:count], start, end, centre)])
    return interval(polynomials, end, centre)


@mp.workdps(120)
def shortest_fit(fit: WeightedFit, end: float, allowed: float, bits: int) -> list[float]:
    cosines = [mp.cospi((k + 0.5) / (2 * NODES)) for k in range(2 * NODES)]
    nodes = [(fit.start + end + (end - fit.start) * cosine) / 2 for cosine in cosines]
    # Where an error hardly matters, the polynomial must still stay near its function.
    weights = [max(fit.weight(x), 16 * allowed) for x in nodes]
    wanted = [w * fit.function(x) for x, w in zip(nodes, weights)]
    columns = [[w * x**n for x, w in zip(nodes, weights)] for n in range(NODES)]
    products = mp.matrix([[mp.fdot(row, column) for column in columns] for row in columns])

    def solve(values: list[mpf], first: int, count: int) -> list[mpf]:
        """The coefficients of the powers from `first` on, by the normal equations."""
        right = [mp.fdot(column, values) for column in columns[first:count]]
        return list(mp.lu_solve(products[first:count, first:count], right))

    def rest(polynomial: list[mpf]) -> list[mpf]:
        return [value - mp.fdot(zip(polynomial, row)) for value, *row in zip(wanted, *columns)]

    count = next(n for n in range(2, NODES) if mp.norm(rest(solve(wanted, 0, n)), "inf") < allowed)
    # The later coefficients make up for the rounding of the earlier ones.
    polynomial = []
    for first in range(count):
        polynomial.append(rounded(solve(rest(polynomial), first, count)[0], bits))
    return polynomial


def interval(polynomials: list[list[float]], end: float, centre: float) -> str:
    lists = []
    for polynomial, show in zip(polynomials, [shortest_single, repr]):
        numbers = ", ".join(map(show, polynomial))
        lists.append(textwrap.indent(textwrap.fill(numbers, 104, break_on_hyphens=False), " " * 12))
    return f"""    Interval {{
        end: {float(end)},
        centre: {float(centre)},
        single: &[\n{lists[0]},\n        ],
        double: &[\n{lists[1]},\n        ],
    }},"""


def main() -> None:
    lines = [
        "//! The polynomials behind the maths functions. `coefficients.py` writes this file.",
        "",
        '#![allow(clippy::approx_constant, clippy::excessive_precision, reason = "the numbers are fitted")]',
        "",
        "use super::polynomial::Interval;",
    ]
    for name, meaning, function, pieces in FITS:
        lines += ["", f"/// {meaning}.", "#[rustfmt::skip]", f"pub(super) const {name}: &[Interval] = &["]
        lines += [piece(function, *bounds) for bounds in pieces] + ["];"]
    for fit in WEIGHTED_FITS:
        polynomials = [shortest_fit(fit, *case) for case in zip(fit.ends, fit.allowed, BITS)]
        text = textwrap.dedent(interval(polynomials, fit.ends[1], 0)).removesuffix(",")
        lines += ["", f"/// {fit.meaning}.", "#[rustfmt::skip]"]
        lines += [f"pub(super) const {fit.name}: Interval = {text};"]
    path = Path(__file__).with_suffix(".rs")
    path.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
