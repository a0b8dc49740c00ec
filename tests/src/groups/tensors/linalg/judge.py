"""Makes matrices for the suite, and holds the errors of its factorisations against NumPy's own.

Each line of the input is a request in JSON, and is answered by one line. A request for operands is
followed by one with the results for them.
"""

import json
import math
import sys
from typing import Any

import numpy as np

Message = dict[str, Any]
Arrays = list[np.ndarray]

# An error may be so many times NumPy's, plus so many epsilons times the root of the shorter side.
# NumPy computes in double precision whatever the type, so its own error is often one rounding.
TIMES_NUMPY = 4
EPSILONS = 6

random = np.random.default_rng(1)


def adjoint(x: np.ndarray) -> np.ndarray:
    return x.conj().swapaxes(-1, -2)


def normal(shape: list[int], dtype: np.dtype) -> np.ndarray:
    real = random.normal(size=shape)
    return real + 1j * random.normal(size=shape) if dtype.kind == "c" else real


def spectrum(kind: str, count: int, dtype: np.dtype) -> np.ndarray:
    """The singular values of a kind of matrix. `Kind` in the suite says what each is."""
    usual = np.exp(random.uniform(-1, 1, count))
    match kind:
        case "IllConditioned":
            return np.geomspace(1, float(np.finfo(dtype).eps) ** 0.75, count)
        case "Repeated":
            return 1.0 + np.arange(count) % 2
        case "Deficient":
            return usual * (np.arange(count) % 3 == 0)
        case "Zero":
            return usual * 0
    return usual


def matrices(function: str, kind: str, shape: list[int], dtype: np.dtype) -> np.ndarray:
    *batch, rows, columns = shape
    if kind == "Ones":
        return np.ones(shape)
    count = min(rows, columns)
    values = spectrum(kind, count, dtype)
    left = np.linalg.qr(normal([*batch, rows, count], dtype)).Q
    right = np.linalg.qr(normal([*batch, columns, count], dtype)).Q
    if function in ("eigh", "eigvalsh"):
        values = values * random.choice([-1, 1], count)
    if function in ("eigh", "eigvalsh", "cholesky"):
        right = left
    a = left * values @ adjoint(right)
    if function == "solve_upper":
        return np.linalg.qr(a).R
    return adjoint(np.linalg.qr(a).R) if function == "solve_lower" else a


def unit_of(kind: str, dtype: np.dtype) -> float:
    """A power of two whose square the type cannot hold, or 1."""
    exponent = np.finfo(dtype).maxexp * 3 // 4
    return 2.0 ** {"Huge": exponent, "Tiny": -exponent}.get(kind, 0)


def with_junk(function: str, a: np.ndarray) -> np.ndarray:
    """The matrices with NaNs where the function must not look."""
    is_lower = np.tri(*a.shape[-2:], dtype=bool)
    if function in ("eigh", "eigvalsh", "cholesky", "solve_lower"):
        return np.where(is_lower, a, np.nan)
    return np.where(is_lower.T, a, np.nan) if function == "solve_upper" else a


def by_numpy(function: str, a: np.ndarray, b: np.ndarray) -> Arrays:
    match function:
        case "solve" | "solve_lower" | "solve_upper":
            return [np.linalg.solve(a, b)]
        case "lstsq":
            # NumPy's default is for double precision, which is below the rounding of these.
            cutoff = None if np.finfo(a.dtype).bits == 64 else 1e-5
            pairs = zip(a.reshape(-1, *a.shape[-2:]), b.reshape(-1, *b.shape[-2:]), strict=True)
            solutions = np.array([np.linalg.lstsq(*pair, cutoff)[0] for pair in pairs])
            return [solutions.reshape(*a.shape[:-2], *solutions.shape[1:])]
        case "qr_complete":
            return list(np.linalg.qr(a, "complete"))
        case "svd_reduced":
            return list(np.linalg.svd(a, full_matrices=False))
    results = getattr(np.linalg, function)(a)
    return [np.asarray(x) for x in (results if isinstance(results, tuple) else [results])]


def norms(x: np.ndarray) -> np.ndarray:
    return np.linalg.norm(x, axis=(-2, -1))


def worst(errors: np.ndarray, sizes: np.ndarray | float) -> float:
    return float(np.max(np.abs(errors) / np.maximum(sizes, 1e-300)))


def departure(q: np.ndarray) -> float:
    """How far the columns are from orthonormal."""
    return worst(norms(adjoint(q) @ q - np.eye(q.shape[-1])), math.sqrt(q.shape[-1]))


def distance(found: np.ndarray, values: np.ndarray) -> float:
    """Between two lists of eigenvalues or singular values."""
    return worst(found - values, np.abs(values).max(-1, keepdims=True))


def forbidden(entries: np.ndarray) -> float:
    return math.inf if np.any(entries) else 0.0


def errors_of(
    function: str, a: np.ndarray, b: np.ndarray, results: Arrays, unit: float
) -> dict[str, float]:
    """The relative errors of the `results` for `a * unit` and `b * unit`. All are wide."""
    match function, results:
        case "solve" | "solve_lower" | "solve_upper", [x]:
            return {"residual": worst(norms(a @ x - b), norms(a) * norms(x))}
        case "inv", [x]:
            residual = a @ (x * unit) - np.eye(a.shape[-1])
            return {"residual": worst(norms(residual), norms(a) * norms(x * unit))}
        case "lstsq", [x]:
            expected = np.linalg.pinv(a, 1e-5) @ b
            sizes = norms(expected) + norms(np.linalg.pinv(a, 1e-5)) * norms(b)
            return {"solution": worst(norms(x - expected), sizes)}
        case "det", [found]:
            expected = np.linalg.det(a)
            return {"value": worst(found - expected, np.abs(expected) * math.sqrt(a.shape[-1]))}
        case "slogdet", [sign, logarithm]:
            expected = np.linalg.slogdet(a * unit)
            root = math.sqrt(a.shape[-1])
            size = np.abs(expected.logabsdet) + root
            return {
                "sign": worst(sign - expected.sign, root),
                "logarithm": worst(logarithm - expected.logabsdet, size),
            }
        case "cholesky", [lower]:
            lower = lower / math.sqrt(unit)
            diagonal = np.linalg.diagonal(lower)
            return {
                "residual": worst(norms(lower @ adjoint(lower) - a), norms(a)),
                "form": forbidden(np.triu(lower, 1)) + forbidden(diagonal != np.abs(diagonal)),
            }
        case "qr" | "qr_complete", [q, r]:
            return {
                "residual": worst(norms(q @ (r / unit) - a), norms(a)),
                "orthogonality": departure(q),
                "form": forbidden(np.tril(r, -1)),
            }
        case "eigvalsh", [values]:
            return {"values": distance(values / unit, np.linalg.eigvalsh(a))}
        case "eigh", [values, vectors]:
            residual = a @ vectors - vectors * (values / unit)[..., None, :]
            return errors_of("eigvalsh", a, b, [values], unit) | {
                "residual": worst(norms(residual), norms(a)),
                "orthogonality": departure(vectors),
                "order": forbidden(np.diff(values) < 0),
            }
        case "svdvals", [values]:
            return {"values": distance(values / unit, np.linalg.svdvals(a))}
        case "svd" | "svd_reduced", [u, values, vh]:
            count = values.shape[-1]
            product = u[..., :count] * (values / unit)[..., None, :] @ vh[..., :count, :]
            return errors_of("svdvals", a, b, [values], unit) | {
                "residual": worst(norms(product - a), norms(a)),
                "orthogonality of U": departure(u),
                "orthogonality of V": departure(adjoint(vh)),
                "order": forbidden(np.diff(values) > 0),
            }
    raise ValueError(f"{function} does not give {len(results)} results")


def widened(x: np.ndarray) -> np.ndarray:
    return x.astype(np.promote_types(x.dtype, np.float64))


def difference(function: str, operands: Arrays, results: Arrays, unit: float) -> str:
    """What is wrong with the results, or nothing."""
    expected = by_numpy(function, *operands)
    forms = [[(x.dtype, x.shape) for x in arrays] for arrays in (results, expected)]
    if forms[0] != forms[1]:
        return f"the results are {forms[0]}, not {forms[1]}"
    a, b = (widened(x) / unit for x in operands)
    ours, numpys = (
        errors_of(function, a, b, [widened(x) for x in arrays], unit)
        for arrays in (results, expected)
    )
    floor = EPSILONS * float(np.finfo(operands[0].dtype).eps) * math.sqrt(min(a.shape[-2:]))
    for name, error in ours.items():
        if not error <= TIMES_NUMPY * numpys[name] + floor:
            return f"the error of its {name} is {error:.2e}, and NumPy's is {numpys[name]:.2e}"
    return ""


def answer(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


def main() -> None:
    for line in sys.stdin:
        request: Message = json.loads(line)
        function, kind, shape = request["function"], request["kind"], request["shape"]
        dtype = np.dtype(request["dtype"])
        unit = unit_of(kind, dtype)
        a = (matrices(function, kind, shape, dtype) * unit).astype(dtype)
        b = (normal([*shape[:-1], request["sides"]], dtype) * unit).astype(dtype)
        junky = with_junk(function, a)
        answer(a={"bytes": junky.tobytes().hex()}, b={"bytes": b.tobytes().hex()})

        results = [
            np.frombuffer(bytes.fromhex(result["bytes"]), result["dtype"]).reshape(result["shape"])
            for result in json.loads(next(sys.stdin))
        ]
        answer(difference=difference(function, [a, b], results, unit))


main()
