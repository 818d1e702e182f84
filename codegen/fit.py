"""Fits the polynomials of the inline maths functions, and prints coefficients.h.

Needs NumPy and mpmath:  python codegen/fit.py | clang-format-19 --assume-filename=codegen/coefficients.h
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import mpmath as mp
import numpy as np

mp.mp.dps = 60
POINTS = 400
ROUNDS = 200


class Fit(NamedTuple):
    name: str
    formula: str
    target: Callable  # what P should equal
    weight: Callable  # the relative error in the result for a unit error in P
    low: float
    high: float
    terms: dict[str, int]  # by C type


def of_root(function: Callable) -> Callable:
    return lambda z: function(mp.sqrt(z))


def odd_fit(name: str, function: Callable, high: float, terms: dict[str, int]) -> Fit:
    target = of_root(lambda x: (function(x) - x) / x**3)
    weight = of_root(lambda x: x**3 / function(x))
    return Fit(name, f"{name}(x) = x + x^3 P(x^2)", target, weight, 0, high**2, terms)


FITS = [
    Fit(
        "exp",
        "exp(x) = 1 + x + x^2 P(x)",
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x**2 / mp.expm1(x),
        -0.3467,
        0.3467,
        {"float": 5, "double": 10},
    ),
    odd_fit("sinh", mp.sinh, 1, {"float": 3, "double": 7}),
    Fit(
        "erf",
        "erf(x) = 1 - exp(-x - x P(x))",
        lambda x: -mp.log(mp.erfc(x)) / x - 1,
        lambda x: x * mp.erfc(x) / mp.erf(x),
        0,
        4,
        {"float": 8},
    ),
    Fit(
        "erf_near",
        "erf(x) = x + x P(x^2)",
        of_root(lambda x: mp.erf(x) / x - 1),
        of_root(lambda x: x / mp.erf(x)),
        0,
        1,
        {"double": 12},
    ),
    Fit(
        "erf_far",
        "erf(x + 2) = 1 - exp(P(x))",
        lambda x: mp.log(mp.erfc(x + 2)),
        lambda x: mp.erfc(x + 2) / mp.erf(x + 2),
        -1,
        4,
        {"double": 18},
    ),
    Fit(
        "log1p",
        "log(1 + x) = x + x^2 P(x)",
        lambda x: (mp.log1p(x) - x) / x**2,
        lambda x: x**2 / mp.log1p(x),
        -0.25,
        0.5,
        {"float": 8},
    ),
    Fit(
        "log_ratio",
        "log((1 + x) / (1 - x)) = 2 x + x^3 P(x^2)",
        of_root(lambda x: 2 * (mp.atanh(x) - x) / x**3),
        of_root(lambda x: x**3 / mp.atanh(x) / 2),
        0,
        0.04,
        {"double": 7},
    ),
    Fit(
        "log_ratio_rest",
        "log((1 + x) / (1 - x)) = 2 x + 2/3 x^3 + x^5 P(x^2)",
        of_root(lambda x: 2 * (mp.atanh(x) - x - x**3 / 3) / x**5),
        of_root(lambda x: x**5 / mp.atanh(x) / 2),
        0,
        0.04,
        {"double": 8},
    ),
    odd_fit("sin", mp.sin, 1.58, {"float": 4, "double": 8}),
    odd_fit("asin", mp.asin, 0.5, {"float": 5, "double": 12}),
    odd_fit("tan", mp.tan, 0.8, {"float": 6, "double": 14}),
    odd_fit("atan", mp.atan, 0.5, {"float": 5, "double": 12}),
]


def minimax(basis: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Lawson's method: least squares, reweighted toward the worst points."""
    scale = np.abs(basis).max(axis=0)
    emphasis = np.ones(len(wanted))
    for _ in range(ROUNDS):
        root = np.sqrt(emphasis)
        solution = np.linalg.lstsq(basis / scale * root[:, None], wanted * root)[0] / scale
        emphasis *= np.abs(basis @ solution - wanted) + np.finfo(float).tiny
        emphasis = emphasis / emphasis.max() + 1e-12
    return solution


def solve(fit: Fit, ctype: str) -> tuple[list[float], float]:
    """Rounds the coefficients one at a time, and lets the later ones make up for it."""
    count = fit.terms[ctype]
    nodes = (1 - np.cos(np.pi * (np.arange(POINTS) + 0.5) / POINTS)) / 2
    xs = [mp.mpf(x) for x in fit.low + (fit.high - fit.low) * nodes]
    targets = [fit.target(x) for x in xs]
    weights = np.array([abs(float(fit.weight(x))) for x in xs])
    basis = np.vander(np.array(xs, float), count, increasing=True) * weights[:, None]
    found = [mp.mpf(0)] * count

    def errors() -> np.ndarray:
        return weights * [float(y - mp.polyval(found[::-1], x)) for x, y in zip(xs, targets, strict=True)]

    for first in range(count):
        for _ in range(2):  # the second pass recovers what float64 lost in the first
            for i, step in enumerate(minimax(basis[:, first:], errors()), first):
                found[i] += step
        found[first] = mp.mpf(float(np.float32(found[first]) if ctype == "float" else found[first]))
    return [float(c) for c in found], np.abs(errors()).max()


def main() -> None:
    print("/* Made by fit.py. Each array is a polynomial P, from its constant term up. */\n#pragma once")
    for fit in FITS:
        for ctype in fit.terms:
            coefficients, error = solve(fit, ctype)
            print(f"\n/* {fit.formula}, with a relative error of 2^{math.log2(error):.1f} */")
            print(f"static const double {fit.name}_{ctype}[] = {{{', '.join(map(repr, coefficients))}}};")


if __name__ == "__main__":
    main()
