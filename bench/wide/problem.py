"""The inputs of the wide pass, and the shape of a job."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import networkx as nx
import numpy as np
import scipy.sparse as sp
from scipy.special import softmax
from workloads import pick

import spinelearn as sl

SIZES = SMALL, MEDIUM, LARGE = [10**2, 10**4, 10**6]


@dataclass
class Job:
    """Contenders are functions of a `Problem`. A rival may come as (function, the largest size that it is given)."""

    name: str
    ours: Callable
    rivals: dict = field(default_factory=dict)
    limit: int = LARGE
    same: bool = True  # whether the rivals must give our answer
    needs: str = ""  # inputs to build before the clock starts

    def contenders(self, n):
        entries = {"spinelearn": (self.ours, self.limit)} | self.rivals if n <= self.limit else {}
        entries = {name: entry if isinstance(entry, tuple) else (entry, self.limit) for name, entry in entries.items()}
        return {name: function for name, (function, limit) in entries.items() if n <= limit}


class Problem:
    """A weighted ring with edges to the next 1, 2 and 5, one in fifty of them rewired. Three arcs are the classes."""

    def __init__(self, n):
        rng, source = np.random.default_rng(0), np.tile(np.arange(n), 3)
        near = (source + np.repeat([1, 2, 5], n)) % n
        self.edges = source, np.where(rng.random(3 * n) < 0.02, rng.integers(n, size=3 * n), near)
        self.graph = sl.Graph.from_edges(*self.edges, rng.uniform(0.5, 2, 3 * n))
        self.n, self.W, self.y = n, sp.csr_matrix(self.graph.adjacency), np.arange(n) * 3 // n
        self.known, self.order, self.two = pick(self.y, 0.01), rng.permutation(n), self.y % 2
        self.given = self.known, self.y[self.known]
        self.pairs = np.arange(10), np.arange(10) + n // 2
        self.X = rng.normal(size=(n, 4)) + 2 * self.y[:, None]
        self.partial = np.where(np.isin(np.arange(n), self.known), self.y, -1)

    @cached_property
    def chances(self):
        """Of each class, by the features alone."""
        return softmax(-np.square(self.X[:, None] - 2 * np.arange(3)[:, None]).sum(axis=2) / 2, axis=1)

    @cached_property
    def prediction(self):
        return sl.label(self.graph, *self.given)

    @cached_property
    def networkx(self):
        graph = nx.from_scipy_sparse_array(self.W)
        nx.set_node_attributes(graph, dict(zip(*(part.tolist() for part in self.given))), "label")
        return graph

    @cached_property
    def files(self):
        self._folder = tempfile.TemporaryDirectory()
        folder, upper = Path(self._folder.name), sp.triu(self.W, format="coo")
        lines = map("{} {} {:.4f}\n".format, upper.row.tolist(), upper.col.tolist(), upper.data.tolist())
        (folder / "edges.txt").write_text("".join(lines))
        for name, rows in ("known.txt", self.known), ("all.txt", self.order):
            (folder / name).write_text("".join(map("{} {}\n".format, rows.tolist(), self.y[rows].tolist())))
        game = map("{0}\n{0} {1}\n".format, self.order.tolist(), self.y[self.order].tolist())
        (folder / "game.txt").write_text("".join(game))
        arriving = (f"+ {a} {b}\n" for a, b in zip(*(ends[: self.n].tolist() for ends in self.edges)))
        steps = (f"{edge}{v}\n{v} {self.y[v]}\n" for v, edge in enumerate(arriving))
        (folder / "growth.txt").write_text("".join(steps))
        return folder
