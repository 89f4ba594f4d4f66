"""Random walker segmentation of images and volumes, in place of `skimage.segmentation.random_walker`."""

from spinelearn.segmentation.walker import RandomWalker, random_walker

__all__ = ["RandomWalker", "random_walker"]
