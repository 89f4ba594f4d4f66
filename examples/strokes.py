"""Segment a photograph with `RandomWalker`, and correct the result stroke by stroke."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from skimage import data

from spinelearn.segmentation import RandomWalker

MAN, BACKGROUND, CAMERA = 1, 2, 3
STEPS = {
    "Two strokes": [(np.s_[220:420, 78:86], MAN), (np.s_[26:34, 40:480], BACKGROUND)],
    "Two more, on the grass": [(np.s_[340:490, 205:213], BACKGROUND), (np.s_[400:490, 312:320], BACKGROUND)],
    "A new class, for the camera": [(np.s_[148:156, 272:322], CAMERA), (np.s_[190:330, 289:295], CAMERA)],
}

image = data.camera()
walker = RandomWalker(image, beta=1000)
labels = np.zeros(image.shape, int)

figure, panels = plt.subplots(1, len(STEPS), figsize=(9, 3.3), layout="constrained")
style = {"cmap": ListedColormap(["#ff7f0e", "#1f77b4", "#2ca02c"]), "vmin": 1, "vmax": 3, "interpolation": "nearest"}
for panel, (title, strokes) in zip(panels, STEPS.items()):
    for pixels, label in strokes:
        labels[pixels] = label
    segments = walker.segment(labels)  # all but the first reuse the factor
    panel.imshow(image, cmap="gray")
    panel.imshow(segments, alpha=0.35, **style)
    panel.imshow(np.ma.masked_equal(labels, 0), **style)
    panel.set_title(title, fontsize=11)
    panel.set_axis_off()
figure.savefig("strokes.png")
