"""GCN, APPNP and GraphSAGE with their papers' usual settings, trained for 200 epochs without validation labels."""

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.preprocessing import normalize, scale
from torch.nn import Linear
from torch.nn.functional import cross_entropy

HIDDEN = 64
NETWORKS = ["GCN", "APPNP", "GraphSAGE"]


class Product(torch.autograd.Function):
    """A fixed sparse matrix times a dense one. The transpose is kept, which is quicker than torch's own rule."""

    @staticmethod
    def forward(context, matrix, transpose, dense):
        context.transpose = transpose
        return matrix @ dense

    @staticmethod
    def backward(context, gradient):
        return None, None, context.transpose @ gradient


def multiplier(matrix):
    if not sp.issparse(matrix):
        return torch.tensor(matrix, dtype=torch.float32).matmul
    pair = [sp.csr_matrix(part, dtype=np.float32) for part in (matrix, matrix.T)]
    pair = [torch.sparse_csr_tensor(part.indptr, part.indices, part.data, part.shape) for part in pair]
    return lambda dense: Product.apply(*pair, dense.contiguous())


def train(network, adjacency, X, known, labels, seed=0):
    """The predicted class of every vertex."""
    torch.manual_seed(seed)
    k = labels.max() + 1
    features = multiplier(normalize(X, "l1") if sp.issparse(X) else scale(X.astype(float)))
    looped = adjacency + sp.eye(adjacency.shape[0])
    root = sp.diags(np.asarray(looped.sum(axis=1)).ravel() ** -0.5)
    spread = multiplier(normalize(adjacency, "l1") if network == "GraphSAGE" else root @ looped @ root)
    copies = 2 if network == "GraphSAGE" else 1
    first, second = Linear(X.shape[1], copies * HIDDEN), Linear(HIDDEN, copies * k)
    for layer in first, second:
        torch.nn.init.xavier_uniform_(layer.weight)
        torch.nn.init.zeros_(layer.bias)

    def convolve(values):
        if network == "GraphSAGE":
            own, others = values.chunk(2, dim=1)
            return own + spread(others)
        return spread(values) if network == "GCN" else values

    def forward(training):
        hidden = convolve(features(first.weight.T) + first.bias).relu()
        if training:
            hidden = hidden * (2.0 * (torch.rand(hidden.shape) < 0.5))
        odds = start = convolve(second(hidden))
        for _ in range(10 if network == "APPNP" else 0):
            odds = 0.9 * spread(odds) + 0.1 * start
        return odds

    optimiser = torch.optim.Adam([*first.parameters(), *second.parameters()], lr=0.01, weight_decay=5e-4)
    known, labels = torch.as_tensor(known), torch.as_tensor(labels)
    for _ in range(200):
        optimiser.zero_grad()
        cross_entropy(forward(True)[known], labels).backward()
        optimiser.step()
    with torch.no_grad():
        return forward(False).argmax(dim=1).numpy()
