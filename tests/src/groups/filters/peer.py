"""Evaluates expressions with SciPy.

The input is a list of requests in JSON, each an expression and its operands `x` and `w`. The output
is the list of their results. An array travels as its shape and the two parts of each element.
"""

import json
import sys
from typing import Any

import numpy as np
from scipy import ndimage, signal


def decode(message: dict[str, Any]) -> np.ndarray:
    array = np.array(message["parts"], np.float64).view(np.complex128).reshape(message["shape"])
    return array if array.imag.any() else array.real


def answer(request: dict[str, Any]) -> dict[str, Any]:
    operands = {name: decode(request[name]) for name in "xw"}
    result = eval(request["expression"], {"np": np, "ndimage": ndimage, "signal": signal}, operands)
    parts = result.astype(np.complex128).flatten().view(np.float64)
    return {"shape": result.shape, "parts": parts.tolist()}


json.dump([answer(request) for request in json.load(sys.stdin)], sys.stdout)
