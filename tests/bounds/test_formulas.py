"""Closed formulas against the oracle's values."""

import numpy as np
import pytest
import scipy.sparse as sp
from shared_data import oracle

from spinelearn import bounds, generators

FORMULAS = {
    "4.18": bounds.spine_mistakes,
    "4.19": bounds.noisy_spine_mistakes,
    "cor_4.4.5": bounds.tuned_noisy_spine_mistakes,
    "4.37": bounds.support_tree_mistakes,
    "5.45": lambda N, Delta, **rest: bounds.wide_diameter_mistakes(N, Delta, **rest),
    "p_star": lambda Delta, **rest: bounds.p_star(Delta, **rest),
    "cor_5.4.10_p": lambda Delta, **rest: bounds.tuned_p(Delta, **rest),
    "cor_5.4.10": lambda N, Delta, **rest: bounds.tuned_mistakes(N, Delta, **rest),
    "5.55": bounds.online_risk,
    "xi": bounds.xi,
    "kl_inverse_upper": bounds.kl_inverse,
    "2.10": bounds.gibbs_divergence,
    "thm_2.3.2_kl_rhs": bounds.gibbs_kl,
    "thm_2.3.2_catoni": lambda empirical, **rest: bounds.gibbs_catoni(empirical, **rest),
    "thm_2.3.4_kl_rhs": bounds.smooth_gibbs_kl,
    "thm_2.4.5_kl_rhs": bounds.rkhs_kl,
    "thm_2.4.10_kl_rhs": lambda ybar, **rest: bounds.lapsvm_kl(loss_at_zero=ybar, **rest),
    "thm_1.3.1_gap": bounds.prior_gap,
    "vc_gap": lambda vc, **rest: bounds.vc_gap(dimension=vc, **rest),
    "3.15_reconstructed_gap": lambda global_mincut, QW, **rest: bounds.karger_gap(
        least_cut=global_mincut, total_weight=QW, **rest
    ),
    "thm_3.4.6_corrected_gap": lambda ln_class_size, **rest: bounds.class_size_gap(log_size=ln_class_size, **rest),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_formulas_match_the_oracle(name):
    table = oracle("mistake_bound_values")["expected"] | oracle("risk_bound_values")["expected"]
    assert table.keys() == FORMULAS.keys()
    for row in table[name]:
        expected = row.pop("value")
        assert FORMULAS[name](**row) == pytest.approx(expected, rel=1e-11)


def test_graph_quantities_of_the_comparison_bounds():
    graph = generators.barbell(5, 2)[0]
    assert bounds.cut_gap(graph, 4, 2) == bounds.karger_gap(4, 6, 2, 2, 22)
    values = np.linalg.eigvalsh(sp.csgraph.laplacian(graph.adjacency).toarray())
    assert bounds.spectral_class_size(graph, 4)[0] == np.count_nonzero(values <= 4) == 2
    assert bounds.heuristic_regularization(np.eye(4), [0, 0, 1, 1]) == pytest.approx(4 * np.sqrt(0.5 / 4))
