"""Seeds, options, escalation and the warning."""

import numpy as np
import pytest
from checking import assert_same
from simulation import simulate

import pystanmodels as psm

pytestmark = pytest.mark.stan


@pytest.fixture(scope="module")
def model():
    return psm.Regression("y ~ x + f", simulate("gaussian").data)


def test_the_same_seed_gives_the_same_draws(model):
    first = model.fit()
    again = model.fit(seed=first.posterior.seed, parallel_chains=1)
    assert first.draws().equals(again.draws())
    assert not np.allclose(first.draws(), model.fit(seed=first.posterior.seed + 1).draws())


def test_a_bad_whitening_escalates_to_the_same_posterior(model, capsys):
    class Squeezed(psm.Regression):
        def stan_data(self):
            data = super().stan_data()
            return data | {"root": data["root"] * [1e-3, 1, 1, 1, 1]}

    fit = Squeezed("y ~ x + f", model.data).fit(seed=1)
    assert [bool(attempt.problems) for attempt in fit.posterior.attempts] == [True, False]
    assert "the sampler ran again with iter_warmup=1000" in str(fit)
    assert_same(fit.posterior.values, model.fit(seed=2).posterior.values)
    assert capsys.readouterr() == ("", "")


def test_a_fit_that_cannot_pass_warns_in_plain_words(model):
    with pytest.warns(psm.ConvergenceWarning, match="The chains disagree about") as caught:
        fit = model.fit(draws=400, seed=1, adapt_engaged=False, step_size=1e-4, max_treedepth=1)
    assert caught[0].filename == __file__
    assert not fit.diagnose().ok
    assert "FAILED" in str(fit) and "FAILED" in fit._repr_html_()


def test_few_draws_warn_without_escalating(model):
    with pytest.warns(psm.ConvergenceWarning, match="Raise draws"):
        fit = model.fit(chains=2, draws=50, seed=1)
    assert len(fit.posterior.attempts) == 1


def test_options_keep_cmdstanpys_names(model):
    fit = model.fit(chains=3, iter_sampling=2000, thin=2, adapt_delta=0.99, seed=1)
    assert fit.draws().shape == (3000, 5)
    assert fit.posterior.stats["acceptance_rate"].mean() > 0.97


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"draws": 0}, "draws must be a whole number"),
        ({"adapt_detla": 0.9}, "Did you mean 'adapt_delta'"),
        ({"seed": -1}, "seed must be"),
        ({"method": "vb"}, "method must be"),
        ({"draws": 10**9}, "above the limit"),
    ],
)
def test_a_bad_option_is_named(model, options, message):
    with pytest.raises(psm.ModelError, match=message):
        model.fit(**options)


def test_counts_with_no_extra_dispersion_need_no_second_run():
    fit = psm.fit("y ~ x", simulate("poisson", rows=2000).data, "negative_binomial", seed=1)
    assert len(fit.posterior.attempts) == 1
