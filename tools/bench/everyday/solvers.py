"""Iterations that converge, and integrators of differential equations."""

from collections.abc import Callable

import numpy as np
import scipy.optimize  # type: ignore[import-untyped]
import scipy.sparse  # type: ignore[import-untyped]

from . import Arguments, Array, Rng, case, size
from .linear_algebra import positive_definite


@case(lambda rng, s: (positive_definite(rng, size(1500, s)), rng.normal(size=size(1500, s))))
def conjugate_gradients(A: Array, b: Array, tolerance: float = 1e-6) -> tuple[Array, int]:
    x = np.zeros_like(b)
    r = b - A @ x
    p = r.copy()
    rr = r @ r
    iterations = 0
    while np.sqrt(rr) > tolerance * np.linalg.norm(b):
        Ap = A @ p
        alpha = rr / (p @ Ap)
        x += alpha * p
        r -= alpha * Ap
        rr, previous = r @ r, rr
        p = r + rr / previous * p
        iterations += 1
    return x, iterations


def screened_poisson(rng: Rng, s: float) -> Arguments:
    n = size(250, s)
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n))
    A = scipy.sparse.kronsum(line, line) + scipy.sparse.diags_array(0.1 * rng.random(n * n))
    return scipy.sparse.csr_array(A), rng.normal(size=n * n), np.zeros(n * n), size(40, s)


@case(screened_poisson)
def sparse_conjugate_gradients(A: Array, b: Array, x: Array, iterations: int) -> list[float]:
    inverse_diagonal = 1 / A.diagonal()
    r = b - A @ x
    z = inverse_diagonal * r
    p, rz = z, np.dot(r, z)
    residuals = []
    for _ in range(iterations):
        q = A @ p
        alpha = rz / np.dot(p, q)
        x += alpha * p
        r = r - alpha * q
        z = inverse_diagonal * r
        rz_next = np.dot(r, z)
        p, rz = z + (rz_next / rz) * p, rz_next
        residuals.append(float(np.linalg.norm(r)))
    return residuals


@case(lambda rng, s: (positive_definite(rng, size(600, s)), size(150, s)))
def power_iteration(A: Array, iterations: int) -> tuple[Array, Array]:
    v = np.ones(A.shape[0])
    for _ in range(iterations):
        v = A.dot(v)
        v /= np.linalg.norm(v)
    return v @ A @ v, v


def coupled_pendulums(t: float, y: Array) -> Array:
    angle, speed = y
    coupling = np.roll(angle, 1) - 2 * angle + np.roll(angle, -1)
    return np.array([speed, coupling - np.sin(angle) - 0.2 * speed + 0.1 * np.cos(t)])


@case(lambda rng, s: (coupled_pendulums, rng.normal(0, 0.3, (2, size(5000, s))), 0.05, size(60, s)))
def runge_kutta(f: Callable[[float, Array], Array], y: Array, dt: float, steps: int) -> Array:
    t = 0.0
    for _ in range(steps):
        k1 = f(t, y)
        k2 = f(t + dt / 2, y + dt / 2 * k1)
        k3 = f(t + dt / 2, y + dt / 2 * k2)
        k4 = f(t + dt, y + dt * k3)
        y = y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        t += dt
    return y


@case(lambda rng, s: (rng.uniform(0, 2 * np.pi, size(150_000, s)), rng.uniform(0, 0.6, size(150_000, s))))
def kepler_newton(mean_anomaly: Array, eccentricity: Array) -> Array:
    E = mean_anomaly.copy()
    for _ in range(50):
        step = (E - eccentricity * np.sin(E) - mean_anomaly) / (1 - eccentricity * np.cos(E))
        E -= step
        if np.all(np.abs(step) < 1e-9):
            return E
    raise RuntimeError("no convergence")


@case(lambda rng, s: (rng.random(size(400, s)), 1.5))
def newton_boundary_problem(load: Array, strength: float) -> Array:
    """Solves -u'' + strength sinh(u) = 10 load, with u = 0 at both ends."""
    n = len(load)
    stiffness = (2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)) * (n + 1) ** 2
    u = np.zeros(n)
    for _ in range(5):
        residual = stiffness @ u + strength * np.sinh(u) - 10 * load
        u -= np.linalg.solve(stiffness + np.diag(strength * np.cosh(u)), residual)
    return u


def noisy_decay(rng: Rng, s: float) -> Arguments:
    t = np.linspace(0, 4, size(60_000, s))
    return t, 2.5 * np.exp(-1.3 * t) + 0.5 + rng.normal(0, 0.05, t.size)


@case(noisy_decay)
def fit_decay(t: Array, measured: Array) -> Array:
    def residuals(p: Array) -> Array:
        return p[0] * np.exp(-p[1] * t) + p[2] - measured

    def jacobian(p: Array) -> Array:
        decay = np.exp(-p[1] * t)
        return np.column_stack([decay, -p[0] * t * decay, np.ones_like(t)])

    return scipy.optimize.least_squares(residuals, [2.0, 1.0, 0.0], jacobian, method="lm").x


@case(lambda rng, s: (rng.normal(size=size(300_000, s)), 0.3, 0.1))
def chemical_potential(energies: Array, filling: float, temperature: float) -> tuple[float, Array]:
    def occupation(mu: float) -> Array:
        return 1 / (np.exp((energies - mu) / temperature) + 1)

    mu = scipy.optimize.brentq(lambda mu: occupation(mu).mean() - filling, -5, 5)
    return mu, np.sum(energies * occupation(mu))


@case(lambda rng, s: (np.array([0.99, 0.01, 0.0]), 0.3, 0.1, size(4000, s)))
def epidemic_midpoint(start: Array, beta: float, gamma: float, steps: int) -> Array:
    def rates(y: Array) -> Array:
        susceptible, infected, _ = y
        infections = beta * susceptible * infected
        return np.array([-infections, infections - gamma * infected, gamma * infected])

    dt = 0.04
    history = np.empty((steps + 1, 3))
    history[0] = start
    for n in range(steps):
        y = history[n]
        history[n + 1] = y + dt * rates(y + 0.5 * dt * rates(y))
    return history


@case(lambda rng, s: (np.array([1.0, 0.0, 0.0]), np.array([0.0, 1.1, 0.1]), 0.002, size(3000, s)))
def orbit_leapfrog(position: Array, velocity: Array, dt: float, steps: int) -> Array:
    for _ in range(steps):
        position += 0.5 * dt * velocity
        velocity -= dt * position / np.linalg.norm(position) ** 3
        position += 0.5 * dt * velocity
    return np.cross(position, velocity)


@case(lambda rng, s: (np.cumsum(rng.normal(size=(size(800, s), 2)), axis=0), 0.1))
def kalman_filter(readings: Array, dt: float) -> tuple[Array, Array]:
    F = np.eye(4) + dt * np.eye(4, k=2)
    H = np.eye(2, 4)
    Q, R = 0.01 * np.eye(4), 0.5 * np.eye(2)
    x, P = np.zeros(4), np.eye(4)
    track = []
    for z in readings:
        x, P = F @ x, F @ P @ F.T + Q
        gain = P @ H.T @ np.linalg.inv(H @ P @ H.T + R)
        x = x + gain @ (z - H @ x)
        P = (np.eye(4) - gain @ H) @ P
        track.append(x)
    return np.array(track), P
