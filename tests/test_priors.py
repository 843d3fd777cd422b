import numpy as np
import pytest
from scipy import stats

import pystanmodels as psm
from pystanmodels.priors import prior_from_dict

PAIRS = [
    (psm.Normal(1, 2), stats.norm(1, 2)),
    (psm.StudentT(4, 1, 2), stats.t(4, 1, 2)),
    (psm.Cauchy(1, 2), stats.cauchy(1, 2)),
    (psm.Laplace(1, 2), stats.laplace(1, 2)),
    (psm.HalfNormal(2), stats.halfnorm(0, 2)),
    (psm.HalfStudentT(1, 2), stats.halfcauchy(0, 2)),
    (psm.HalfCauchy(2), stats.halfcauchy(0, 2)),
    (psm.Exponential(4), stats.expon(0, 1 / 4)),
    (psm.Gamma(3, 4), stats.gamma(3, 0, 1 / 4)),
    (psm.Beta(2, 5), stats.beta(2, 5)),
]


@pytest.mark.parametrize(("prior", "scipys"), PAIRS, ids=[repr(prior) for prior, _ in PAIRS])
def test_a_prior_equals_scipys(prior, scipys):
    values = scipys.ppf([0.01, 0.3, 0.9])
    np.testing.assert_allclose(prior.log_density(values), scipys.logpdf(values))
    assert stats.kstest(prior.sample(np.random.default_rng(1), 5000), scipys.cdf).pvalue > 1e-3
    assert prior_from_dict(prior.to_dict()) == prior


@pytest.mark.parametrize("scale", [0, -1, np.nan, np.inf, "2"])
def test_a_bad_scale_is_named(scale):
    with pytest.raises(psm.ModelError, match="Normal's scale must be a positive"):
        psm.Normal(0, scale)
