"""Estimation, resampling and summaries."""

from typing import NamedTuple

import numpy as np

from . import Arguments, Array, Rng, case, size


def three_peaks(rng: Rng, s: float) -> Arguments:
    n = size(20_000, s)
    return rng.normal(rng.choice([-3.0, 1.0, 4.0], n), 0.8), np.array([-2.0, 0.5, 3.0]), size(12, s)


@case(three_peaks)
def mixture_em(x: Array, means: Array, rounds: int) -> dict[str, Array]:
    weights, variances = np.full(len(means), 1 / len(means)), np.ones(len(means))
    for _ in range(rounds):
        density = np.exp(-((x[:, None] - means) ** 2) / (2 * variances)) / np.sqrt(2 * np.pi * variances)
        joint = weights * density
        evidence = joint.sum(axis=1)
        membership = joint / evidence[:, None]
        counts = membership.sum(axis=0)
        weights = counts / len(x)
        means = (membership * x[:, None]).sum(axis=0) / counts
        variances = (membership * (x[:, None] - means) ** 2).sum(axis=0) / counts
    return {"weights": weights, "means": means, "variances": variances, "fit": np.log(evidence).sum()}


class Components(NamedTuple):
    scores: Array
    axes: Array
    explained: Array


@case(lambda rng, s: (rng.normal(size=(size(30_000, s), 40)) * 0.9 ** np.arange(40) + 5, 4))
def pca(X: Array, keep: int) -> Components:
    centred = X - X.mean(axis=0)
    values, vectors = np.linalg.eigh(np.cov(centred, rowvar=False))
    top = np.argsort(values)[::-1][:keep]
    axes = vectors[:, top]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), range(keep)])  # an eigenvector's sign is arbitrary
    return Components(centred @ axes, axes, values[top] / values.sum())


@case(lambda rng, s: (rng, *rng.lognormal(size=(2, size(3000, s))), size(400, s)))
def bootstrap_slope(rng: Rng, x: Array, y: Array, resamples: int) -> Array:
    slopes = np.empty(resamples)
    for b in range(resamples):
        chosen = rng.integers(0, len(x), size=len(x))
        xs, ys = x[chosen], y[chosen]
        slopes[b] = np.mean((xs - xs.mean()) * (ys - ys.mean())) / np.var(xs)
    return np.percentile(slopes, [2.5, 50, 97.5])


@case(lambda rng, s: (rng.exponential(size=size(300_000, s)), rng.normal(5, 1, size(300_000, s)), 40))
def binned_profile(radius: Array, value: Array, bins: int) -> tuple[Array, Array]:
    edges = np.linspace(0, 14, bins + 1)
    means, errors = np.full(bins, np.nan), np.full(bins, np.nan)
    for i in range(bins):
        inside = (radius >= edges[i]) & (radius < edges[i + 1])
        if inside.sum() > 1:
            means[i] = value[inside].mean()
            errors[i] = value[inside].std() / np.sqrt(inside.sum())
    return means, errors


def gappy_months(rng: Rng, s: float) -> Arguments:
    temperature = rng.normal(15, 5, (12 * 20, size(60, s), size(90, s)))
    temperature[rng.random(temperature.shape) < 0.05] = np.nan
    return temperature, np.linspace(-85, 85, temperature.shape[1])


@case(gappy_months)
def climate_anomaly(temperature: Array, latitude: Array) -> tuple[Array, Array]:
    by_year = temperature.reshape(-1, 12, *temperature.shape[1:])
    anomaly = (by_year - np.nanmean(by_year, axis=0)).reshape(temperature.shape)
    weight = np.cos(np.deg2rad(latitude))[:, None] * ~np.isnan(anomaly)
    series = np.nansum(anomaly * weight, axis=(1, 2)) / weight.sum(axis=(1, 2))
    return series, np.polyfit(np.arange(len(series)) / 12, series, 1)


@case(lambda rng, s: (rng.standard_t(3, size(400_000, s)) + 10, 3.0))
def sigma_clip(values: Array, limit: float) -> tuple[Array, Array, int]:
    for _ in range(5):
        keep = np.abs(values - np.median(values)) < limit * values.std()
        if keep.all():
            break
        values = values[keep]
    return values.mean(), values.std(), values.size


@case(lambda rng, s: (rng.normal(size=size(6000, s)), np.linspace(-4, 4, size(400, s))))
def kernel_density(samples: Array, grid: Array) -> Array:
    bandwidth = 1.06 * samples.std() * len(samples) ** -0.2
    z = (grid[:, None] - samples[None, :]) / bandwidth
    return np.exp(-0.5 * z**2).mean(axis=1) / (bandwidth * np.sqrt(2 * np.pi))


def hidden_chain(rng: Rng, s: float) -> Arguments:
    return rng.dirichlet(np.ones(12), 12), rng.dirichlet(np.ones(6), 12), rng.integers(0, 6, size(3000, s))


@case(hidden_chain)
def hmm_likelihood(transition: Array, emission: Array, observed: Array) -> tuple[Array, Array]:
    belief = np.ones(len(transition)) / len(transition)
    log_likelihood = 0.0
    for symbol in observed:
        belief = (belief @ transition) * emission[:, symbol]
        total = belief.sum()
        belief /= total
        log_likelihood += np.log(total)
    return log_likelihood, belief
