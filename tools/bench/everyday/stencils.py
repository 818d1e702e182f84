"""Time loops and sweeps over grids."""

import numpy as np

from . import Arguments, Array, Rng, case, size


@case(lambda rng, s: (rng.random(size(20_000, s)), 0.4, size(500, s)))
def heat_rod(u: Array, alpha: float, steps: int) -> Array:
    for _ in range(steps):
        u[1:-1] += alpha * (u[2:] - 2 * u[1:-1] + u[:-2])
        u[0] = 1.0
        u[-1] = u[-2]  # an insulated end
    return u


@case(lambda rng, s: (rng.random(size(200, s)), 0.5, size(4000, s)))
def upwind_with_snapshots(u: Array, courant: float, steps: int) -> Array:
    snapshots = []
    for step in range(steps):
        old = u.copy()
        u[1:] = old[1:] - courant * (old[1:] - old[:-1])
        u[0] = old[0] - courant * (old[0] - old[-1])
        if step % 100 == 0:
            snapshots.append(u.copy())
    return np.stack(snapshots)


@case(lambda rng, s: (*rng.random((2, size(400, s), size(380, s))), size(30, s)))
def jacobi_poisson(phi: Array, source: Array, sweeps: int) -> Array:
    h = 1 / (len(phi) - 1)
    new = phi.copy()
    for _ in range(sweeps):
        neighbours = phi[:-2, 1:-1] + phi[2:, 1:-1] + phi[1:-1, :-2] + phi[1:-1, 2:]
        new[1:-1, 1:-1] = 0.25 * (neighbours - h**2 * source[1:-1, 1:-1])
        phi, new = new, phi
    return phi


@case(lambda rng, s: (rng.random((size(64, s), size(60, s), size(70, s)), np.float32), 0.1, size(40, s)))
def heat_block(t: Array, kappa: float, steps: int) -> None:
    inner = t[1:-1, 1:-1, 1:-1]
    for _ in range(steps):
        txx = t[2:, 1:-1, 1:-1] - 2 * inner + t[:-2, 1:-1, 1:-1]
        tyy = t[1:-1, 2:, 1:-1] - 2 * inner + t[1:-1, :-2, 1:-1]
        tzz = t[1:-1, 1:-1, 2:] - 2 * inner + t[1:-1, 1:-1, :-2]
        inner += kappa * (txx + tyy + tzz)


def yee_grid(rng: Rng, s: float) -> Arguments:
    n = size(250, s)
    return np.zeros((n, n)), np.zeros((n, n - 1)), np.zeros((n - 1, n)), 1 + rng.random((n, n)), size(100, s)


@case(yee_grid)
def fdtd(ez: Array, hx: Array, hy: Array, epsilon: Array, steps: int) -> Array:
    courant = 0.5
    i, j = ez.shape[0] // 2, ez.shape[1] // 2
    probe = np.zeros(steps)
    for t in range(steps):
        hx -= courant * (ez[:, 1:] - ez[:, :-1])
        hy += courant * (ez[1:, :] - ez[:-1, :])
        curl = (hy[1:, 1:-1] - hy[:-1, 1:-1]) - (hx[1:-1, 1:] - hx[1:-1, :-1])
        ez[1:-1, 1:-1] += courant / epsilon[1:-1, 1:-1] * curl
        ez[i, j] += np.exp(-(((t - 20) / 8) ** 2))
        probe[t] = ez[i + 1, j]
    return probe


def implicit_rows(rhs: Array, r: float) -> Array:
    """Solves (1 + 2r) x[i] - r (x[i-1] + x[i+1]) = rhs[i] for all columns at once."""
    n = len(rhs)
    gain, x = np.zeros(n), np.empty_like(rhs)
    gain[0], x[0] = r / (1 + 2 * r), rhs[0] / (1 + 2 * r)
    for i in range(1, n):
        pivot = 1 + 2 * r - r * gain[i - 1]
        gain[i] = r / pivot
        x[i] = (rhs[i] + r * x[i - 1]) / pivot
    for i in range(n - 2, -1, -1):
        x[i] += gain[i] * x[i + 1]
    return x


@case(lambda rng, s: (np.pad(rng.random((size(200, s), size(180, s))), 1), 0.8, size(15, s)))
def adi_diffusion(u: Array, r: float, steps: int) -> Array:
    for _ in range(steps):
        u[1:-1, 1:-1] = implicit_rows(u[1:-1, 1:-1] + r * np.diff(u[1:-1], 2, axis=1), r)
        u[1:-1, 1:-1] = implicit_rows((u[1:-1, 1:-1] + r * np.diff(u[:, 1:-1], 2, axis=0)).T, r).T
    return u


def ddx(f: Array, h: float) -> Array:
    return (f[1:-1, 2:] - f[1:-1, :-2]) / (2 * h)


def ddy(f: Array, h: float) -> Array:
    return (f[2:, 1:-1] - f[:-2, 1:-1]) / (2 * h)


def laplacian(f: Array, h: float) -> Array:
    return (f[1:-1, 2:] + f[1:-1, :-2] + f[2:, 1:-1] + f[:-2, 1:-1] - 4 * f[1:-1, 1:-1]) / h**2


def relax_pressure(p: Array, rhs: Array, h: float) -> None:
    for _ in range(20):
        p[1:-1, 1:-1] += 0.2 * h**2 * (laplacian(p, h) - rhs)
        p[:, 0], p[:, -1] = p[:, 1], p[:, -2]
        p[0, :] = p[1, :]
        p[-1, :] = 0


@case(lambda rng, s: (*np.zeros((3, size(81, s), size(81, s))), 0.05, size(30, s)))
def cavity_flow(u: Array, v: Array, p: Array, viscosity: float, steps: int) -> tuple[Array, Array, Array]:
    h = 1 / (u.shape[0] - 1)
    dt = min(0.1 * h**2 / viscosity, 0.2 * h)
    u[-1, :] = 1  # the lid
    for _ in range(steps):
        uc, vc = u[1:-1, 1:-1], v[1:-1, 1:-1]
        du = viscosity * laplacian(u, h) - uc * ddx(u, h) - vc * ddy(u, h)
        dv = viscosity * laplacian(v, h) - uc * ddx(v, h) - vc * ddy(v, h)
        uc += dt * du
        vc += dt * dv
        relax_pressure(p, (ddx(u, h) + ddy(v, h)) / dt, h)
        uc -= dt * ddx(p, h)
        vc -= dt * ddy(p, h)
    return u, v, p


def basin(rng: Rng, s: float) -> Arguments:
    n = size(200, s)
    y, x = np.ogrid[:n, :n]
    bump = 0.1 * np.exp(-40 * ((x / n - 0.4) ** 2 + (y / n - 0.55) ** 2))
    state = {"eta": bump, "u": np.zeros((n, n + 1)), "v": np.zeros((n + 1, n)), "time": 0.0}
    return state, rng.uniform(9, 10, (n, n)), size(60, s)


@case(basin)
def shallow_water(state: dict[str, Array], depth: Array, steps: int, dx: float = 100.0) -> Array:
    g = 9.81
    eta, u, v = state["eta"], state["u"], state["v"]
    for _ in range(steps):
        h = depth + eta
        dt = 0.3 * dx / np.sqrt(g * h.max())
        u[:, 1:-1] -= g * dt / dx * np.diff(eta, axis=1)
        v[1:-1, :] -= g * dt / dx * np.diff(eta, axis=0)
        east, north = np.zeros_like(u), np.zeros_like(v)
        east[:, 1:-1] = u[:, 1:-1] * np.where(u[:, 1:-1] > 0, h[:, :-1], h[:, 1:])
        north[1:-1, :] = v[1:-1, :] * np.where(v[1:-1, :] > 0, h[:-1, :], h[1:, :])
        eta = eta - dt / dx * (np.diff(east, axis=1) + np.diff(north, axis=0))
        state["time"] += dt
    state["eta"] = eta
    return eta.sum() * dx**2


def reagents(rng: Rng, s: float) -> Arguments:
    seed = 0.25 * rng.random((size(200, s), size(200, s)))
    return 1 - 2 * seed, seed, 0.04, 0.06, size(60, s)


@case(reagents)
def gray_scott(u: Array, v: Array, feed: float, kill: float, steps: int) -> tuple[Array, Array]:
    def diffuse(z: Array) -> Array:
        return np.roll(z, 1, 0) + np.roll(z, -1, 0) + np.roll(z, 1, 1) + np.roll(z, -1, 1) - 4 * z

    for _ in range(steps):
        reaction = u * v * v
        u += 0.16 * diffuse(u) - reaction + feed * (1 - u)
        v += 0.08 * diffuse(v) + reaction - (feed + kill) * v
    return u, v


DIRECTIONS = np.array([(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)])
WEIGHTS = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4)
OPPOSITE = [0, 3, 4, 1, 2, 7, 8, 5, 6]


def channel(rng: Rng, s: float) -> Arguments:
    shape = size(160, s), size(80, s)
    f = WEIGHTS[:, None, None] * (1 + 0.01 * rng.random((9, *shape)))
    f[1] *= 1.3
    return f, rng.random(shape) < 0.03, 0.9, size(25, s)


@case(channel)
def lattice_boltzmann(f: Array, solid: Array, tau: float, steps: int) -> Array:
    for _ in range(steps):
        for k, (cx, cy) in enumerate(DIRECTIONS):
            f[k] = np.roll(f[k], (cx, cy), axis=(0, 1))
        bounced = f[:, solid][OPPOSITE]
        rho = f.sum(axis=0)
        ux = (f * DIRECTIONS[:, 0, None, None]).sum(axis=0) / rho
        uy = (f * DIRECTIONS[:, 1, None, None]).sum(axis=0) / rho
        for k, (cx, cy) in enumerate(DIRECTIONS):
            along = cx * ux + cy * uy
            equilibrium = WEIGHTS[k] * rho * (1 + 3 * along + 4.5 * along**2 - 1.5 * (ux**2 + uy**2))
            f[k] += (equilibrium - f[k]) / tau
        f[:, solid] = bounced
    return np.hypot(ux, uy)


@case(lambda rng, s: (rng.integers(0, 2, (size(500, s), size(500, s)), np.uint8), size(40, s)))
def game_of_life(board: Array, generations: int) -> tuple[Array, list[int]]:
    rows, columns = board.shape
    population = []
    for _ in range(generations):
        padded = np.pad(board, 1, mode="wrap")
        neighbours = sum(padded[i : i + rows, j : j + columns] for i in range(3) for j in range(3)) - board
        board = ((neighbours == 3) | ((board == 1) & (neighbours == 2))).astype(np.uint8)
        population.append(int(board.sum()))
    return board, population


def atmosphere(rng: Rng, s: float) -> Arguments:
    shape = size(128, s), size(120, s), size(60, s)
    return rng.random((shape[0] + 4, shape[1] + 4, shape[2])), 0.02 * rng.random(shape), np.zeros(shape)


@case(atmosphere)
def horizontal_diffusion(q: Array, strength: Array, out: Array) -> None:
    """Fourth order, with fluxes that may only run down the gradient."""
    centre = q[1:-1, 1:-1]
    curvature = q[2:, 1:-1] + q[:-2, 1:-1] + q[1:-1, 2:] + q[1:-1, :-2] - 4 * centre
    fx = curvature[1:, 1:-1] - curvature[:-1, 1:-1]
    fx[fx * (centre[1:, 1:-1] - centre[:-1, 1:-1]) < 0] = 0
    fy = curvature[1:-1, 1:] - curvature[1:-1, :-1]
    fy = np.where(fy * (centre[1:-1, 1:] - centre[1:-1, :-1]) < 0, 0, fy)
    out[...] = q[2:-2, 2:-2] - strength * (fx[1:] - fx[:-1] + fy[:, 1:] - fy[:, :-1])


@case(lambda rng, s: (*rng.random((2, size(100, s), size(100, s), size(60, s))), 0.7))
def vertical_mixing(theta: Array, diffusivity: Array, dt: float) -> None:
    """An implicit step, with one tridiagonal system in each column of air."""
    levels = theta.shape[2]
    upper, rhs = np.zeros_like(theta), np.zeros_like(theta)
    for k in range(levels):
        below = -dt * diffusivity[:, :, k - 1] if k > 0 else 0.0
        above = -dt * diffusivity[:, :, k] if k < levels - 1 else 0.0
        pivot = 1 - below - above - below * upper[:, :, k - 1]
        upper[:, :, k] = above / pivot
        rhs[:, :, k] = (theta[:, :, k] - below * rhs[:, :, k - 1]) / pivot
    theta[:, :, -1] = rhs[:, :, -1]
    for k in reversed(range(levels - 1)):
        theta[:, :, k] = rhs[:, :, k] - upper[:, :, k] * theta[:, :, k + 1]


@case(lambda rng, s: (rng.random((2 * size(150, s), 2 * size(150, s))), 1.5, size(40, s)))
def red_black_relaxation(u: Array, omega: float, sweeps: int) -> Array:
    n, m = u.shape
    for _ in range(sweeps):
        for i, j in [(1, 1), (2, 2), (1, 2), (2, 1)]:
            rows, columns = slice(i, n - 1, 2), slice(j, m - 1, 2)
            vertical = u[i - 1 : n - 2 : 2, columns] + u[i + 1 : n : 2, columns]
            horizontal = u[rows, j - 1 : m - 2 : 2] + u[rows, j + 1 : m : 2]
            u[rows, columns] += omega * ((vertical + horizontal) / 4 - u[rows, columns])
    return np.abs(laplacian(u, 1.0)).max()
