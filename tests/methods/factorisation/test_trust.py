import numpy as np
import pytest
from scipy.special import expit

import placewalk
from placewalk.arrays import CSR
from placewalk.methods.factorisation import trustmf, trustsvd
from placewalk.methods.mixins.trust import Ratings

from support.formulas import fitted, score_row


def test_trustmf_gradients_match_finite_differences():
    rng, users, visited = np.random.default_rng(0), np.int32([0, 0, 1, 2]), np.int32([0, 1, 2, 3])
    zeros, trust = np.int32([3, 2, 0, 1]), (np.int32([0, 1]), np.int32([1, 2]))
    tables = trustmf.TrustMFParameters(*(rng.random((n, 2), np.float32) for n in (3, 3, 4)))

    def objective(raters, others, venues):
        terms = [(raters[users], venues[visited], 1, 1), (raters[users], venues[zeros], 0, 1)]
        terms.append((raters[trust[0]], others[trust[1]], 1, 2))
        return sum((w * (expit((x * y).sum(1)) - r) ** 2 + 0.1 * (x * x + y * y).sum(1)).sum() for x, y, r, w in terms)

    ratings = Ratings(CSR.between(users, visited, 3), zeros[:, None])
    slopes = trustmf.TrustMF(regularisation=0.1, trust_weight=2).gradients(tables, ratings, trust)
    for which, slope in enumerate(slopes):
        for cell in np.ndindex(slope.shape):
            moved = [table.astype(float) for table in tables]
            before = objective(*moved)
            moved[which][cell] += 1e-6
            assert slope[cell] == pytest.approx((objective(*moved) - before) / 2e-6, abs=1e-5)


def test_trustsvd_adds_venues_and_trustees_to_a_taste():
    def rows(count, *values):
        return np.tile(np.float32(values), (count, 1))

    tables = trustsvd.TrustSVDParameters(
        rows(2, 1, 0), rows(2, 1, 1), rows(2, 0), rows(4, 1, 1), rows(4, 0, 1), rows(4, 0)
    )
    visits, trust = CSR.between(np.zeros(4), np.arange(4), 2), CSR.between(np.zeros(1), np.int32([1]), 2)
    factors = trustsvd.as_factors(tables, visits, trust, 0.5)
    assert factors["users"][0] @ factors["venues"][0] == 5.5


@pytest.mark.parametrize("name", ["trustmf", "trustsvd"])
def test_trust_scores_can_replace_friendships(city, name):
    by_friends, by_trust = (score_row(fitted(city, name, trust=trust, rounds=5), 1) for trust in ("friends", "trusted"))
    assert by_trust.all()
    assert by_trust != pytest.approx(by_friends)


def test_divergence_is_refused(city):
    with pytest.raises(placewalk.InputError, match="diverged"):
        fitted(city, "trustsvd", rate=10)
