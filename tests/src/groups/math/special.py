"""Writes special.bin, the arguments and results that the special functions are held against.

It needs mpmath. The file has ROWS rows for each function, in the order of FUNCTIONS. A row is
the argument and the result, as little-endian doubles. Every other argument is also a float.
"""

import math
import random
import struct
from collections.abc import Callable
from pathlib import Path

from mpmath import mp, mpf

mp.dps = 30
ROWS = 400
Sampler = Callable[[random.Random], float]


def erfcinv(y: mpf) -> mpf:
    if y > 1:
        return -erfcinv(2 - y)
    if y > 0.01:
        return mp.erfinv(1 - y)
    return mp.findroot(lambda x: mp.log(mp.erfc(x) / y), mp.sqrt(-mp.log(y)))


def erfcx(x: mpf) -> mpf:
    if x > 1e6:
        return (1 - 1 / (2 * x * x)) / (x * mp.sqrt(mp.pi))
    return mp.exp(x * x) * mp.erfc(x)


def between(low: float, high: float) -> Sampler:
    return lambda rng: rng.uniform(low, high)


def powers(low: int, high: int, origin: float = 0, sign: int = 1) -> Sampler:
    """At a distance of 2^low to 2^high from the origin."""
    return lambda rng: origin + sign * 2 ** rng.uniform(low, high)


TINY = [powers(-120, 0), powers(-1000, 0)]
WAVES = [between(0, 8), between(0, 8), between(8, 40), powers(3, 100), powers(-100, 0)]
GROWTH = [between(-8, 8), between(8, 20), between(-92, 92), between(0, 713), powers(-100, 0)]
TURNS = [between(-2, 2), between(-1000, 1000), powers(-100, 60), powers(-20, 0, 1.5)]
FUNCTIONS = {
    "erfinv": (mp.erfinv, [between(-1, 1), powers(-23, 0, 1, -1), powers(-52, 0, -1), TINY[0]]),
    "erfcinv": (erfcinv, [between(0, 2), powers(-22, 0, 2, -1), *TINY]),
    "erfcx": (erfcx, [between(-1, 5), between(-9, 30), between(-26, 0), powers(-30, 120)]),
    "normcdf": (mp.ncdf, [between(-3, 3), between(-13, 9), between(-37, 0)]),
    "normcdfinv": (
        lambda p: -mp.sqrt(2) * erfcinv(2 * p),
        [between(0, 1), powers(-23, 0, 1, -1), *TINY],
    ),
    "sinpi": (mp.sinpi, TURNS),
    "cospi": (mp.cospi, TURNS),
    "j0": (mp.j0, [*WAVES, between(-20, 0)]),
    "j1": (mp.j1, [*WAVES, between(-20, 0)]),
    "y0": (lambda x: mp.bessely(0, x), WAVES),
    "y1": (lambda x: mp.bessely(1, x), WAVES),
    "cyl_bessel_i0": (lambda x: mp.besseli(0, x), GROWTH),
    "cyl_bessel_i1": (lambda x: mp.besseli(1, x), GROWTH),
}


def main() -> None:
    values = []
    for name, (function, ranges) in FUNCTIONS.items():
        rng = random.Random(name)
        for row in range(ROWS):
            x = rng.choice(ranges)(rng)
            single = struct.unpack("f", struct.pack("f", x))[0]
            # An argument that is no normal float, or would be the end of a domain, stays a double.
            if row % 2 == 0 and abs(single) > 2**-126 and math.fabs(single) not in (1, 2):
                x = single
            values += [x, float(function(mpf(x)))]
    Path(__file__).with_suffix(".bin").write_bytes(struct.pack(f"<{len(values)}d", *values))


if __name__ == "__main__":
    main()
