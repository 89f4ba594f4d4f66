"""What `Auto` makes of the columns of a table."""

import numpy as np
import pytest

import spinelearn as sl
from spinelearn import generators

N = 1200
TRUTH = np.arange(N) // (N // 2)
RANDOM_EDGES = generators.block_model([N // 2] * 2, 0.005, 0.005)[0]
FAINT_BLOCKS = generators.block_model([N // 2] * 2, 0.007, 0.002)[0]


def accuracy(graph, features, step, truth=TRUTH):
    known = np.arange(0, N, step)
    return np.delete(sl.label(graph, known, truth[known], features=features).labels == truth, known).mean()


def numbers(count, shift=0):
    rng = np.random.default_rng(0)
    return {f"number {j}": rng.normal(size=N) + shift * TRUTH for j in range(count)}


def prose(share):
    """Twelve words in each cell, of which about `share` come from the half of the vocabulary that its class has."""
    rng = np.random.default_rng(0)
    halves = np.where(rng.random((N, 12)) < share, TRUTH[:, None], rng.integers(2, size=(N, 12)))
    return {"text": [" ".join(f"Word{w}" for w in row) for row in 200 * halves + rng.integers(200, size=(N, 12))]}


def test_prose_counts_by_its_words():
    assert accuracy(RANDOM_EDGES, prose(0.7), 100) > 0.9


def test_prose_that_neighbours_share_is_not_drowned_by_useless_numbers():
    alone = accuracy(FAINT_BLOCKS, prose(0.5), 200)
    assert alone > 0.9 and accuracy(FAINT_BLOCKS, numbers(5) | prose(0.5), 200) > alone - 0.01


def test_prose_that_neighbours_do_not_share_counts_beside_numbers_once_labels_abound():
    assert accuracy(RANDOM_EDGES, numbers(5) | prose(0.7), 3) > 0.9


def test_useless_prose_does_not_drown_the_numbers():
    alone = accuracy(RANDOM_EDGES, numbers(3, 3), 100)
    assert alone > 0.9 and accuracy(RANDOM_EDGES, numbers(3, 3) | prose(0), 100) > alone - 0.01


def test_each_of_many_categories_has_its_own_class():
    shops = 2 * np.random.default_rng(0).integers(40, size=N) + TRUTH
    assert accuracy(RANDOM_EDGES, numbers(5) | {"shop": [f"shop {shop}" for shop in shops]}, 3) > 0.95


@pytest.mark.parametrize("form", [dict, lambda table: np.column_stack(list(table.values()))], ids=["table", "array"])
def test_it_counts_that_a_cell_is_missing(form):
    table = numbers(100)
    table["number 7"][TRUTH == 1] = np.nan
    assert accuracy(RANDOM_EDGES, form(table), 12) > 0.97


def test_a_class_in_the_middle_of_one_column_is_found():
    table = numbers(20)
    assert accuracy(RANDOM_EDGES, table, 12, (np.abs(table["number 7"]) < 0.67).astype(int)) > 0.9
