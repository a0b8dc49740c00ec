"""Writes arrays, and what NumPy prints for each, into the folder that the argument names."""

import json
import sys
from pathlib import Path

import numpy as np

np.seterr(all="ignore")
random = np.random.default_rng(1)
SHAPES = [(), (1,), (5,), (40,), (3, 4), (2, 25), (2, 2, 3), (2, 1, 2, 9), (0,), (2, 0)]
SPECIAL = [0.0, -0.0, np.nan, np.inf, -np.inf, 1.0, 0.1, 1e-4, 999.0, 1e3, 1e6, 1e8, 1e16, 1e-100, 1.5e300]

samples = []
for shape in SHAPES:
    samples.append(np.asarray(random.random(shape) < 0.5))
    for code in "i1 u1 i2 u2 i4 u4 i8 u8".split():
        limits = np.iinfo(code)
        samples.append(np.asarray(random.integers(limits.min, limits.max, shape, dtype=code)))
    for code in "f2 f4 f8 c8 c16".split():
        normal = random.normal(size=(2, *shape))
        draws = [normal * 10.0**power for power in (-6, -2, 0, 2, 7)]
        draws += [np.round(normal * 10, decimals) for decimals in (0, 2)]
        draws += [random.choice(SPECIAL[:count], normal.shape) for count in (5, 7, 11, len(SPECIAL))]
        for real, imaginary in draws:
            sample = np.array(real, code)
            if code.startswith("c"):
                sample.imag = imaginary
            samples.append(sample)
for code in "f2 f4 f8 c8".split():
    samples += [np.array(shaped, code) for value in SPECIAL for shaped in (value, [value])]
# At the threshold, and summarised.
samples += [random.normal(size=shape) for shape in [(1000,), (1001,), (7, 6, 30), (2, 700)]]

folder = Path(sys.argv[1])
np.savez(folder / "samples", *samples)
texts = [[str(sample), np.array_str(sample, precision=3)] for sample in samples]
(folder / "texts.json").write_text(json.dumps(texts))
