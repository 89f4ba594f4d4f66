"""Cut a photograph into regions from a few strokes, on the graph of its pixels."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from skimage import data, transform

import spinelearn as sl

image = transform.rescale(data.coffee(), 0.4, channel_axis=2, anti_aliasing=True)
height, width, _ = image.shape

# Join each pixel to the one on its right and the one below. Like colours make heavy edges.
pixel = np.arange(height * width).reshape(height, width)
source = np.concatenate([pixel[:, :-1].ravel(), pixel[:-1].ravel()])
target = np.concatenate([pixel[:, 1:].ravel(), pixel[1:].ravel()])
colours = image.reshape(-1, 3)
contrast = np.linalg.norm(colours[source] - colours[target], axis=1)
graph = sl.Graph.from_edges(source, target, np.exp(-60 * contrast) + 1e-9)

strokes = np.ma.masked_all((height, width), int)
strokes[55:58, 95:135] = 0  # the coffee
strokes[20:23, 95:135] = 1  # the cup
strokes[50:53, 12:28] = strokes[145:148, 10:45] = strokes[30:140, 215:218] = strokes[10:13, 10:55] = 2  # the table
strokes[85:120, 48:51] = strokes[143:146, 90:135] = strokes[70:110, 180:183] = 3  # the saucer
drawn = ~strokes.mask
regions = sl.label(graph, pixel[drawn], strokes.data[drawn], method="harmonic").labels.reshape(height, width)

figure, (before, after) = plt.subplots(1, 2, figsize=(9, 3.3), layout="constrained")
style = {"cmap": ListedColormap(["#7b3fbf", "#1f77b4", "#2ca02c", "#ffd92f"]), "interpolation": "nearest"}
before.imshow(image)
before.imshow(strokes, **style)
before.set_title(f"Strokes on {drawn.mean():.0%} of the pixels")
after.imshow(image.mean(axis=2), cmap="gray")
after.imshow(regions, alpha=0.55, **style)
after.set_title("The harmonic function's regions")
before.set_axis_off()
after.set_axis_off()
figure.savefig("segmentation.png")
