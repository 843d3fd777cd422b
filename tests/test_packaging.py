"""The library as a user installs it, away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FIT = """
import pystanmodels as psm
from pystanmodels import resources

summary = psm.fit("good ~ alcohol", psm.datasets.wine(), family="bernoulli", seed=1).summary()
print(resources.STAN_FOLDER, summary.loc["alcohol", "mean"], sep="\\n")
"""

pytestmark = pytest.mark.stan


def python(*arguments, **options):
    return subprocess.check_output([sys.executable, *arguments], text=True, **options)


def wheel(folder):
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT)
    [file] = folder.glob("*.whl")
    return file


def git_url(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("origin", [wheel, git_url])
def test_an_installed_copy_fits_the_wine_model(origin, tmp_path):
    import statsmodels.api as sm

    import pystanmodels as psm

    site = tmp_path / "site packages"
    options = [
        "--no-deps",
        "--no-build-isolation",
        "--no-cache",
        "--python",
        sys.executable,
        "--target",
        site,
    ]
    python("-m", "uv", "pip", "install", *options, origin(tmp_path))
    stan_folder, slope = python(
        "-c", FIT, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}
    ).splitlines()

    assert Path(stan_folder) == (site / "pystanmodels" / "stan").resolve()
    assert (site / "pystanmodels" / "py.typed").exists()
    wine = psm.datasets.wine()
    mle = sm.Logit(wine["good"].astype(float), sm.add_constant(wine["alcohol"])).fit(disp=False)
    # With 1,599 rows, the prior and Monte Carlo error each move the mean by a few hundredths of an SE.
    assert float(slope) == pytest.approx(mle.params["alcohol"], abs=0.2 * mle.bse["alcohol"])
