"""Interpolate between two vertices of a grid. A small p pays for few cut edges, and a large p for gentle slopes."""

import matplotlib.pyplot as plt
import networkx as nx

import spinelearn as sl

SIDE = 41
grid = sl.Graph(nx.grid_2d_graph(SIDE, SIDE))
ends = [(20, 10), (20, 30)]

figure, panels = plt.subplots(1, 4, figsize=(9, 2.5), layout="constrained")
for axes, p in zip(panels, [1.5, 2, 3, 8]):
    values = sl.interpolate(grid, ends, [-1, 1], p=p).values
    picture = axes.imshow(values.reshape(SIDE, SIDE), cmap="RdBu_r", vmin=-1, vmax=1)
    axes.set(title=f"p = {p}", xticks=[], yticks=[])
figure.colorbar(picture, ax=panels, ticks=[-1, 0, 1], shrink=0.8)
figure.savefig("choice_of_p.png")
