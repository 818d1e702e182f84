"""Steps the heat equation on a square plate, in place, with fixed edges and with periodic ones.

Each step is a plain NumPy function. It runs with and without `kerna.jit`, and must give the same bits.
"""

import argparse
import statistics
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import kerna

Plate = NDArray[np.float32]


def fixed_edges(u: Plate) -> None:
    """A Jacobi step. As in NumPy, the assignment reads only the old values."""
    u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])


def periodic_edges(u: Plate) -> None:
    """What leaves at one edge enters at the opposite one, so no heat is lost."""
    u += 0.2 * (np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1) - 4 * u)


def new_plate(side: int) -> Plate:
    """At 20 degrees, but for one edge and a square in the middle, which are at 100."""
    u = np.full((side, side), 20, np.float32)
    middle = slice(side // 3, 2 * side // 3)
    u[0] = u[middle, middle] = 100
    return u


def simulate(step: Callable[[Plate], object], side: int, steps: int) -> tuple[Plate, float]:
    """Also returns the median time of a step, so Kerna's compiles in the first do not count."""
    u, times = new_plate(side), []
    for _ in range(steps):
        start = time.perf_counter()
        step(u)
        times.append(time.perf_counter() - start)
    return u, statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=1000, help="points along each edge; default: 1000")
    parser.add_argument("--steps", type=int, default=100, help="default: 100")
    arguments = parser.parse_args()
    if min(arguments.side, arguments.steps) < 1:
        parser.error("--side and --steps must be 1 or more")
    print(f"The mean temperature starts at {new_plate(arguments.side).mean(dtype=np.float64):.3f}.")
    for name, step in {"fixed": fixed_edges, "periodic": periodic_edges}.items():
        u, seconds = simulate(kerna.jit(step), arguments.side, arguments.steps)
        expected, plain_seconds = simulate(step, arguments.side, arguments.steps)
        np.testing.assert_array_equal(u, expected)
        print(f"With {name} edges it ends at {u.mean(dtype=np.float64):.3f}, and the plate equals NumPy's.")
        print(f"  A step takes {seconds * 1000:.2f} ms, and {plain_seconds * 1000:.2f} ms with NumPy.")


if __name__ == "__main__":
    main()
