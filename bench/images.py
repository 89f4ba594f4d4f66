"""Images with seeds, as (data, labels, keyword arguments of random_walker)."""

import numpy as np
from skimage import data


def camera():
    labels = np.zeros((512, 512), np.int32)
    labels[220:420, 80:83] = labels[90:93, 190:230] = 1  # the man
    labels[30:33, 40:480] = labels[260:480, 470:473] = 2  # the sky and the grass
    return data.camera(), labels, {}


def astronaut():
    labels = np.zeros((512, 512), np.int32)
    labels[90:150, 222:225] = 1  # the face
    labels[300:420, 100:103] = 2  # the suit
    labels[20:200, 330:333] = 3  # the wall
    labels[400:403, 330:460] = 4  # the helmet
    return data.astronaut(), labels, {"channel_axis": -1}


def coins():
    """Seeded by two thresholds, which leave most of the pixels open."""
    image = data.coins()
    return image, (image < 30) + 2 * (image > 150), {}


def retina():
    """A million pixels of one channel, with the dark surround masked."""
    image = data.retina()[200:1224, :1024, 1]
    labels = np.zeros(image.shape, np.int32)
    labels[420:470, 220:223] = 1  # the optic disc
    labels[490:493, 680:740] = 2  # the macula
    labels[150:850, 950:953] = 3  # the rest
    labels[image < 10] = -1
    return image, labels, {}


def _scribbled(image, classes, **options):
    """One stroke for each class, at a random place."""
    labels = np.zeros(image.shape[:2], np.int32)
    rng = np.random.default_rng(0)
    for label in range(1, classes + 1):
        row, column = rng.integers(np.array(labels.shape) * 7 // 8)
        labels[row : row + len(labels) // 8, column : column + 3] = label
    return image, labels, options


def coffee():
    return _scribbled(data.coffee(), 8, channel_axis=-1)


def gravel():
    return _scribbled(data.gravel(), 20)


def _noisy_blobs(side, n_dim, noise):
    blobs = data.binary_blobs(side, n_dim=n_dim, rng=0)
    return blobs, blobs + np.random.default_rng(0).normal(0, noise, blobs.shape)


def blobs():
    """Heavy noise, with the darkest and the brightest pixels as seeds."""
    _, image = _noisy_blobs(512, 2, 0.35)
    return image, (image < -0.4) + 2 * (image > 1.4), {"beta": 10}


def volume(side=64):
    """One voxel in a thousand is a seed, and slices lie twice as far apart as the pixels within them."""
    truth, image = _noisy_blobs(side, 3, 0.1)
    is_seed = np.random.default_rng(1).random(image.shape) < 0.001
    return image, (is_seed * (1 + truth)).astype(np.int8), {"spacing": (2, 1, 1)}
