"""Monte Carlo methods, and fractals sampled on a grid."""

import numpy as np

from . import Array, Rng, case, size


# Few iterations, since orbits near the edge of the set amplify rounding.
@case(lambda rng, s: (size(500, s), size(400, s), 25))
def mandelbrot_complex(width: int, height: int, iterations: int) -> Array:
    c = np.linspace(-2.05, 0.63, width) + 1j * np.linspace(-1.21, 1.19, height)[:, None]
    z = np.zeros_like(c)
    counts = np.zeros(c.shape, dtype=int)
    for _ in range(iterations):
        bounded = np.abs(z) <= 2
        z[bounded] = z[bounded] ** 2 + c[bounded]
        counts += bounded
    return counts


@case(lambda rng, s: (size(400, s), 25))
def mandelbrot_masks(n: int, iterations: int) -> Array:
    cx, cy = np.meshgrid(np.linspace(-2.05, 0.63, n), np.linspace(-1.21, 1.19, n))
    x, y = np.zeros((n, n)), np.zeros((n, n))
    escape = np.full((n, n), -1, dtype=np.int16)
    for k in range(iterations):
        active = escape < 0
        x, y = np.where(active, x * x - y * y + cx, x), np.where(active, 2 * x * y + cy, y)
        escape[active & (x * x + y * y > 4)] = k
    return escape


@case(lambda rng, s: (rng, size(100_000, s), 6))
def ball_volume(rng: Rng, batch: int, dimensions: int) -> tuple[Array, Array]:
    estimates = []
    for _ in range(5):
        points = rng.uniform(-1, 1, size=(batch, dimensions))
        estimates.append(2**dimensions * np.mean(np.sum(points**2, axis=1) < 1))
    return np.mean(estimates), np.std(estimates, ddof=1)


@case(lambda rng, s: (rng, size(20_000, s), size(60, s)))
def barrier_option(rng: Rng, paths: int, steps: int, rate: float = 0.03, sigma: float = 0.25) -> Array:
    dt = 1 / steps
    price = np.full(paths, 100.0)
    alive = np.ones(paths, dtype=bool)
    for _ in range(steps):
        price *= np.exp((rate - sigma**2 / 2) * dt + sigma * np.sqrt(dt) * rng.standard_normal(paths))
        alive &= price > 80
    return np.exp(-rate) * np.mean(np.maximum(price - 100, 0) * alive)


@case(lambda rng, s: (rng, rng.choice([-1, 1], (2 * size(80, s), 2 * size(80, s))), 0.42, size(25, s)))
def ising_checkerboard(rng: Rng, spins: Array, beta: float, sweeps: int) -> Array:
    colour = np.indices(spins.shape).sum(axis=0) % 2
    magnetization = np.empty(sweeps)
    for sweep in range(sweeps):
        for parity in (0, 1):
            field = sum(np.roll(spins, shift, axis) for shift in (1, -1) for axis in (0, 1))
            accept = rng.random(spins.shape) < np.exp(-2 * beta * spins * field)
            spins[accept & (colour == parity)] *= -1
        magnetization[sweep] = spins.mean()
    return magnetization


@case(lambda rng, s: (rng, rng.normal(2, 1.5, size(10_000, s)), size(700, s)))
def metropolis(rng: Rng, data: Array, draws: int) -> tuple[Array, float]:
    def log_posterior(mean: float, log_sigma: float) -> Array:
        return -len(data) * log_sigma - 0.5 * np.sum(((data - mean) / np.exp(log_sigma)) ** 2)

    current = np.array([2.0, 0.4])
    height = log_posterior(*current)
    chain = np.zeros((draws, 2))
    accepted = 0
    for i in range(draws):
        proposal = current + 0.015 * rng.normal(size=2)
        proposed = log_posterior(*proposal)
        if np.log(rng.random()) < proposed - height:
            current, height = proposal, proposed
            accepted += 1
        chain[i] = current
    return chain, accepted / draws
