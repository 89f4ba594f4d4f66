"""The weights between neighbouring pixels, by scikit-image's formula."""

import math

import numpy as np

from spinelearn._utils.arrays import Array, Floats

LEAST_WEIGHT = 1e-10  # that scikit-image adds to every edge


def as_float(channels: Array) -> Floats:
    """On scikit-image's scale, where the largest integer of a type is 1."""
    if channels.dtype.kind not in "biuf":
        raise TypeError(f"data must hold real numbers, not {channels.dtype}")
    image = np.asarray(channels, np.float64, order="C")
    if channels.dtype.kind in "iu":
        image /= np.iinfo(channels.dtype).max
        np.maximum(image, -1, out=image)
    return image


def edge_weights(channels: Floats, beta: float, spacing: list[float]) -> tuple[Floats, float]:
    """For each axis, the weight from each pixel to the next, or 0 at the image's far side; and the least weight."""
    with np.errstate(invalid="ignore", over="ignore"):
        deviation = float(channels.std())
    if not math.isfinite(deviation):
        raise ValueError("data must be finite, also where it is masked: its standard deviation scales the weights")
    rate = beta / (10 * deviation * math.sqrt(len(channels))) if deviation else 0.0
    weights = np.zeros((len(spacing), *channels.shape[1:]))
    lightest = 1.0
    for axis, step in enumerate(spacing):
        edges = weights[axis][(slice(None),) * axis + (slice(-1),)]
        for channel in channels:
            contrast = np.diff(channel, axis=axis)
            edges += np.square(contrast, out=contrast)
        edges *= -rate / step**2
        np.exp(edges, out=edges)
        edges += LEAST_WEIGHT
        lightest = edges.min(initial=lightest)
    return weights.reshape(len(spacing), -1), lightest
