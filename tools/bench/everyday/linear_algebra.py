"""Dense kernels and factorizations, spelled out by rows and columns."""

import numpy as np

from . import Arguments, Array, Rng, case, size


def square(rng: Rng, n: int) -> Array:
    return rng.normal(size=(n, n)) / np.sqrt(n)


def positive_definite(rng: Rng, n: int) -> Array:
    a = square(rng, n)
    return a @ a.T + np.eye(n)


@case(lambda rng, s: (1.5, *(square(rng, size(700, s)) for _ in range(3)), 0.5))
def gemm(alpha: float, A: Array, B: Array, C: Array, beta: float) -> None:
    C[:] = beta * C + alpha * (A @ B)


@case(lambda rng, s: (square(rng, size(1500, s)), *rng.normal(size=(6, size(1500, s))), 0.3, 0.7))
def gemver(
    A: Array, p: Array, q: Array, r: Array, t: Array, y: Array, z: Array, alpha: float, beta: float
) -> tuple[Array, Array]:
    A += np.outer(p, q)
    A += r[:, None] * t[None, :]
    x = z + beta * A.T.dot(y)
    return x, alpha * A.dot(x)


@case(lambda rng, s: (rng.random((size(4000, s), size(2500, s))), rng.random(size(2500, s))))
def atax(A: Array, x: Array) -> Array:
    return A.T @ (A @ x)


@case(lambda rng, s: (square(rng, size(500, s)), rng.normal(size=(size(500, s), size(300, s))), 1.2, 0.8))
def syrk_by_rows(C: Array, A: Array, alpha: float, beta: float) -> None:
    for row in range(len(C)):
        C[row, : row + 1] *= beta
        C[row, : row + 1] += alpha * (A[: row + 1] @ A[row])


@case(lambda rng, s: (rng.permutation(positive_definite(rng, size(300, s))),))
def lu_with_pivoting(A: Array) -> tuple[Array, Array, Array]:
    A = A.copy()
    n = len(A)
    order = np.arange(n)
    for k in range(n - 1):
        pivot = k + np.argmax(np.abs(A[k:, k]))
        if pivot != k:
            A[[k, pivot]] = A[[pivot, k]]
            order[k], order[pivot] = order[pivot], order[k]
        A[k + 1 :, k] /= A[k, k]
        A[k + 1 :, k + 1 :] -= np.outer(A[k + 1 :, k], A[k, k + 1 :])
    return order, np.tril(A, -1) + np.eye(n), np.triu(A)


@case(lambda rng, s: (positive_definite(rng, size(170, s)),))
def cholesky_by_elements(A: Array) -> Array:
    L = np.zeros_like(A)
    for i in range(len(A)):
        for j in range(i):
            L[i, j] = (A[i, j] - np.dot(L[i, :j], L[j, :j])) / L[j, j]
        remainder = A[i, i] - np.sum(L[i, :i] ** 2)
        if remainder <= 0:
            raise ValueError("the matrix is not positive definite")
        L[i, i] = np.sqrt(remainder)
    return L


@case(lambda rng, s: (rng.normal(size=(size(600, s), size(110, s))),))
def gram_schmidt(A: Array) -> tuple[Array, Array]:
    Q = np.array(A, dtype=float)
    n = Q.shape[1]
    R = np.zeros((n, n))
    for j in range(n):
        for i in range(j):
            R[i, j] = Q[:, i] @ Q[:, j]
            Q[:, j] -= R[i, j] * Q[:, i]
        R[j, j] = np.linalg.norm(Q[:, j])
        Q[:, j] /= R[j, j]
    return Q, R


@case(lambda rng, s: (rng.integers(1, 1000, (size(350, s), size(350, s)), np.int32),))
def floyd_warshall(distance: Array) -> Array:
    np.fill_diagonal(distance, 0)
    for via in range(len(distance)):
        np.minimum(distance, distance[:, via, np.newaxis] + distance[via], out=distance)
    return distance


@case(lambda rng, s: (rng.normal(3, 2, (size(1200, s), size(300, s))),))
def covariance_by_columns(samples: Array) -> tuple[Array, Array]:
    count, features = samples.shape
    samples -= samples.mean(axis=0)
    cov = np.empty((features, features))
    for j in range(features):
        cov[j, : j + 1] = samples[:, j] @ samples[:, : j + 1] / (count - 1)
        cov[:j, j] = cov[j, :j]
    spread = np.sqrt(np.diag(cov))
    return cov, cov / np.outer(spread, spread)


def triangular_system(rng: Rng, s: float) -> Arguments:
    n = size(2500, s)
    return np.triu(square(rng, n)) + 4 * np.eye(n), rng.normal(size=n)


@case(triangular_system)
def back_substitution(U: Array, b: Array) -> Array:
    x = np.zeros(len(b))
    for i in range(len(b) - 1, -1, -1):
        x[i] = (b[i] - U[i, i + 1 :].dot(x[i + 1 :])) / U[i, i]
    return x


@case(lambda rng, s: (rng.random((size(120, s), size(110, s), size(128, s))), square(rng, size(128, s))))
def doitgen(coefficients: Array, basis: Array) -> None:
    flat = coefficients.reshape(-1, basis.shape[0])
    coefficients[...] = (flat @ basis).reshape(coefficients.shape)


@case(lambda rng, s: (rng.random((size(500, s), size(400, s))), 8, np.random.default_rng(1), size(30, s)))
def nonnegative_factors(V: Array, rank: int, rng: Rng, rounds: int) -> tuple[Array, Array, Array]:
    W, H = rng.random((V.shape[0], rank)), rng.random((rank, V.shape[1]))
    for _ in range(rounds):
        H *= (W.T @ V) / (W.T @ W @ H + 1e-9)
        W *= (V @ H.T) / (W @ (H @ H.T) + 1e-9)
    return W, H, np.linalg.norm(V - W @ H, "fro")
