"""Writes coefficients.rs, the polynomials behind the special functions. It needs mpmath.

Each polynomial interpolates its function at Chebyshev's nodes, and is cut off where the
rest of the Chebyshev series is below a quarter of a unit in the last place.
"""

import struct
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

from mpmath import mp, mpc, mpf

mp.dps = 40
NODES = 40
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


def piece(function: Function, start: float, end: float, centre: float) -> str:
    series, size = chebyshev_series(function, mpf(start), mpf(end))
    lists = []
    for bits, show in [(24, shortest_single), (53, repr)]:
        allowed = size / 2 ** (bits + 2)
        count = next(n for n in range(2, NODES) if mp.norm(series[n:], 1) < allowed)
        polynomial = powers(series[:count], start, end, centre)
        if bits == 24:
            polynomial = [struct.unpack("f", struct.pack("f", c))[0] for c in polynomial]
        numbers = ", ".join(show(float(c)) for c in polynomial)
        lists.append(textwrap.indent(textwrap.fill(numbers, 104, break_on_hyphens=False), " " * 12))
    return f"""    Interval {{
        end: {float(end)},
        centre: {float(centre)},
        single: &[\n{lists[0]},\n        ],
        double: &[\n{lists[1]},\n        ],
    }},"""


def main() -> None:
    lines = [
        "//! The polynomials behind the special functions. `coefficients.py` writes this file.",
        "",
        '#![allow(clippy::approx_constant, clippy::excessive_precision, reason = "the numbers are fitted")]',
        "",
        "use super::polynomial::Interval;",
    ]
    for name, meaning, function, pieces in FITS:
        lines += ["", f"/// {meaning}.", "#[rustfmt::skip]", f"pub(super) const {name}: &[Interval] = &["]
        lines += [piece(function, *bounds) for bounds in pieces] + ["];"]
    path = Path(__file__).with_suffix(".rs")
    path.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
