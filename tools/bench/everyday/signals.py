"""Fourier transforms and filters."""

import numpy as np

from . import Arguments, Array, Rng, case, size


@case(lambda rng, s: (rng.normal(size=size(500_000, s, 2000)), 1000.0, 512))
def welch_spectrum(signal: Array, rate: float, length: int) -> tuple[Array, Array]:
    window = np.hanning(length)
    starts = range(0, len(signal) - length + 1, length // 2)
    power = np.zeros(length // 2 + 1)
    for start in starts:
        segment = signal[start : start + length]
        power += np.abs(np.fft.rfft((segment - segment.mean()) * window)) ** 2
    power[1:-1] *= 2
    return np.fft.rfftfreq(length, 1 / rate), power / (len(starts) * rate * np.sum(window**2))


def wave_packet(rng: Rng, s: float) -> Arguments:
    x = np.linspace(-20, 20, 64 * size(64, s), endpoint=False)
    return np.exp(-((x + 3) ** 2) + 2j * x), x, 0.005, size(120, s)


@case(wave_packet)
def split_step(psi: Array, x: Array, dt: float, steps: int) -> tuple[Array, Array]:
    dx = x[1] - x[0]
    drift = np.exp(-0.5j * dt * (2 * np.pi * np.fft.fftfreq(len(x), dx)) ** 2)
    for _ in range(steps):
        psi = psi * np.exp(-1j * dt * (0.05 * x**2 + np.abs(psi) ** 2))
        psi = np.fft.ifft(drift * np.fft.fft(psi))
    return psi, np.sum(x * (psi.conj() * psi).real) * dx


@case(lambda rng, s: (rng.random((8 * size(64, s), 8 * size(64, s))), 1.5, 0.01))
def wiener_deblur(image: Array, blur: float, noise: float) -> Array:
    fy, fx = np.fft.fftfreq(image.shape[0])[:, None], np.fft.fftfreq(image.shape[1])
    transfer = np.exp(-2 * (np.pi * blur) ** 2 * (fx**2 + fy**2))
    restored = np.fft.ifft2(np.fft.fft2(image) * np.conj(transfer) / (np.abs(transfer) ** 2 + noise))
    return np.clip(restored.real, 0, 1)


@case(lambda rng, s: (rng.normal(size=2 ** size(10, s)) + 0j,))
def recursive_fft(x: Array) -> Array:
    n = len(x)
    if n == 1:
        return x
    even, odd = recursive_fft(x[::2]), recursive_fft(x[1::2])
    turned = np.exp(-2j * np.pi * np.arange(n // 2) / n) * odd
    return np.concatenate([even + turned, even - turned])


@case(lambda rng, s: (rng.normal(size=size(100_000, s)), size(200, s)))
def autocorrelation(x: Array, lags: int) -> Array:
    x = x - np.mean(x)
    return np.array([np.mean(x[: len(x) - lag] * x[lag:]) for lag in range(lags)]) / np.var(x)


@case(lambda rng, s: (rng.normal(size=size(600_000, s)), 31, 0.2))
def find_peaks(trace: Array, width: int, threshold: float) -> tuple[Array, Array]:
    taps = np.hamming(width)
    smooth = np.convolve(trace, taps / taps.sum(), mode="same")
    middle = smooth[1:-1]
    peaks = np.nonzero((middle > smooth[:-2]) & (middle > smooth[2:]) & (middle > threshold))[0] + 1
    return peaks, smooth[peaks]


@case(lambda rng, s: (rng.integers(0, 256, (size(900, s), size(1200, s), 3), np.uint8),))
def sobel_edges(photo: Array) -> Array:
    grey = np.pad(photo.astype(np.float32) @ np.array([0.3, 0.59, 0.11], np.float32), 1, mode="edge")
    across, down = grey[:, 2:] - grey[:, :-2], grey[2:] - grey[:-2]
    gx = across[:-2] + 2 * across[1:-1] + across[2:]
    gy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    strength = np.sqrt(gx**2 + gy**2)
    return strength / strength.max()
