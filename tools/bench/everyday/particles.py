"""Pairwise forces, and particles on grids."""

import numpy as np

from . import Arguments, Array, Rng, case, size


def gravity(position: Array, mass: Array, softening: float) -> Array:
    offset = position[np.newaxis, :, :] - position[:, np.newaxis, :]
    weight = (np.sum(offset**2, axis=2) + softening**2) ** -1.5
    return np.sum(offset * (weight * mass)[:, :, np.newaxis], axis=1)


@case(lambda rng, s: (*rng.normal(size=(2, size(300, s), 3)), rng.random(size(300, s)) / 100, size(6, s)))
def n_body(position: Array, velocity: Array, mass: Array, steps: int, dt: float = 0.01) -> Array:
    kinetic = np.zeros(steps)
    acceleration = gravity(position, mass, 0.1)
    for step in range(steps):
        velocity += acceleration * dt / 2
        position += velocity * dt
        acceleration = gravity(position, mass, 0.1)
        velocity += acceleration * dt / 2
        kinetic[step] = 0.5 * np.sum(mass[:, None] * velocity**2)
    return kinetic


def crystal(rng: Rng, s: float) -> Arguments:
    side = size(7, s)
    sites = 1.15 * (np.indices((side,) * 3).reshape(3, -1).T + 0.5)
    return sites + rng.normal(0, 0.03, sites.shape), rng.normal(0, 0.3, sites.shape), 1.15 * side, 4


@case(crystal)
def lennard_jones(x: Array, v: Array, box: float, steps: int, cutoff: float = 2.2) -> list[Array]:
    dt = 0.002
    energies = []
    for _ in range(steps):
        d = x[:, None] - x[None, :]
        d -= box * np.round(d / box)
        r2 = (d * d).sum(-1)
        near = (r2 < cutoff**2) & ~np.eye(len(x), dtype=bool)
        inverse6 = 1 / r2[near] ** 3
        pull = np.zeros_like(r2)
        pull[near] = 24 * inverse6 * (2 * inverse6 - 1) / r2[near]
        v += dt * np.einsum("ij,ijk->ik", pull, d)
        x += dt * v
        x %= box
        energies.append(2 * np.sum(inverse6 * (inverse6 - 1)))
    return energies


@case(lambda rng, s: (rng.random((size(800, s), 3)), rng.normal(size=size(800, s))))
def coulomb_by_particles(position: Array, charge: Array) -> tuple[Array, Array]:
    force = np.zeros_like(position)
    energy = 0.0
    for i in range(len(position) - 1):
        d = position[i] - position[i + 1 :]
        r = np.linalg.norm(d, axis=1)
        pair = charge[i] * charge[i + 1 :] / r
        push = (pair / r**2)[:, None] * d
        force[i] += push.sum(axis=0)
        force[i + 1 :] -= push
        energy += pair.sum()
    return force, energy


@case(lambda rng, s: (rng.random((size(30_000, s), 2)), rng.normal(size=(size(30_000, s), 2)), size(40, s)))
def bouncing_balls(x: Array, v: Array, steps: int, dt: float = 0.01) -> int:
    bounces = 0
    for _ in range(steps):
        v[:, 1] -= 9.81 * dt
        x += v * dt
        low, high = x < 0, x > 1
        x[low] = -x[low]
        x[high] = 2 - x[high]
        v[low | high] *= -0.9
        bounces += int(np.count_nonzero(low | high))
    return bounces


@case(lambda rng, s: (64 * rng.random(size(50_000, s)), rng.normal(size=size(50_000, s)), 64, size(15, s)))
def particle_in_cell(x: Array, v: Array, cells: int, steps: int, dt: float = 0.1) -> Array:
    for _ in range(steps):
        left = np.floor(x).astype(int)
        share = x - left
        right = (left + 1) % cells
        density = np.bincount(left, weights=1 - share, minlength=cells)
        np.add.at(density, right, share)
        field = np.cumsum(1 - density * cells / len(x))
        field -= field.mean()
        v -= dt * ((1 - share) * field[left] + share * field[right])
        x[:] = np.mod(x + dt * v, cells)
    return field


@case(lambda rng, s: (rng.random((size(900, s), 3)), 50))
def pair_correlation(x: Array, bins: int) -> tuple[Array, Array]:
    i, j = np.triu_indices(len(x), k=1)
    d = np.abs(x[i] - x[j])
    r = np.sqrt((np.minimum(d, 1 - d) ** 2).sum(axis=1))
    counts, edges = np.histogram(r, bins=bins, range=(0, 0.5))
    shells = 4 / 3 * np.pi * np.diff(edges**3)
    return (edges[1:] + edges[:-1]) / 2, counts / (len(r) * shells)
