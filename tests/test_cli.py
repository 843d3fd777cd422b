import io
import os
import subprocess
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from simulation import simulate

import pystanmodels as psm
from pystanmodels import engine
from pystanmodels.cli import main
from pystanmodels.cli.arguments import read_priors

SHORT_FIT = Path(__file__).parent / "fixtures" / "format_1.nc"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in a folder that holds data.csv."""
    monkeypatch.chdir(tmp_path)
    simulate("zero_inflated_binomial").data.to_csv("data.csv", index=False)

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        return SimpleNamespace(status=ended.value.code, **capsys.readouterr()._asdict())

    return run


def as_table(text):
    return pd.read_csv(io.StringIO(text), index_col=0).rename_axis(None)


@pytest.mark.stan
def test_every_option_of_fit_reaches_the_model(run):
    data = pd.read_csv("data.csv").assign(w=[1, 2] * 150)
    data.loc[3, "x"] = None
    text = "A title\n" + data.to_csv(sep="\t", decimal=",", index=False, na_rep="unknown")
    Path("odd.txt").write_text(text, encoding="utf-16")
    result = run(
        *("fit", "y ~ x + f", "odd.txt", "--family", "zero_inflated_binomial", "--link", "probit"),
        *("--trials", "n", "--weights", "w", "--zi", "~ x", "--missing", "drop", "--save", "fit.nc"),
        *("--prior", "f[T.b]=Normal(-1, 0.5)", "--prior", "zi:* ~ StudentT(3, 0, scale=2)"),
        *("--seed", 5, "--chains", 2, "--draws", 900, "--adapt-delta", 0.9, "--iter-warmup", 150),
        *("--sep", r"\t", "--decimal", ",", "--encoding", "utf-16", "--skiprows", 1),
        *("--missing-value", "unknown"),
    )
    priors = {"f[T.b]": psm.Normal(-1, 0.5), "zi:*": psm.StudentT(3, 0, 2)}
    settings = {"link": "probit", "trials": "n", "weights": "w", "zi": "~ x", "missing": "drop"}
    model = psm.Regression("y ~ x + f", data, "zero_inflated_binomial", priors=priors, **settings)
    expected = model.fit(2, 900, 5, adapt_delta=0.9, iter_warmup=150)
    assert (result.status, result.err) == (0, "Wrote fit.nc\n")
    assert_frame_equal(psm.load("fit.nc").draws(), expected.draws(), check_exact=True)
    assert result.out == f"{psm.load('fit.nc')}\n" == run("summary", "fit.nc").out


@pytest.mark.stan
def test_a_saved_fit_is_summarised_predicted_from_and_reported(run):
    fitted = run("fit", "y ~ x + (1 | g)", "data.csv", "--seed", 1, "--save", "fit.nc", "--report", "a.html")
    fit = psm.load("fit.nc")
    assert fitted.status == 0
    table = as_table(run("summary", "fit.nc", "--csv", "--effects", "--prob", 0.5).out)
    assert_frame_equal(table, fit.summary(0.5, effects=True))
    assert "Priors:" in run("summary", "fit.nc", "--priors").out
    assert_frame_equal(as_table(run("predict", "fit.nc", "--no-groups").out), fit.predict(groups=False))

    Path("new.csv").write_text("id,x,g\n=1+1,0.5,g01\nb,,g01\nc,1,elsewhere\n")
    result = run("predict", "fit.nc", "new.csv", "--kind", "response", "--keep", "id", "-o", "out.csv")
    written = as_table(Path("out.csv").read_text())
    assert (result.status, result.out) == (0, "")
    assert "has not seen g = 'elsewhere'" in result.err
    assert written.pop("id").tolist() == ["'=1+1", "b", "c"]
    assert_frame_equal(written, fit.predict(pd.read_csv("new.csv"), "response"))

    Path("gap.csv").write_text("x,g\n100,g01\n,g01\n")
    assert "\n0,100," in run("predict", "fit.nc", "gap.csv", "--keep", "x").out
    Path("word.csv").write_text("x,g\n1,g01\nlots,g01\n")
    assert "counted from 0 below the header" in run("predict", "fit.nc", "word.csv").err
    Path("alone.csv").write_text("x\n1\n")
    assert "pass --no-groups" in run("predict", "fit.nc", "alone.csv").err

    assert run("report", "fit.nc").status == 0
    assert Path("fit.html").read_bytes() == Path("a.html").read_bytes()


@pytest.mark.stan
@pytest.mark.parametrize("order", [[], ["--order", "f=1.10, 1.1, beta"]])
def test_labels_keep_their_order_and_spelling_from_file_to_file(run, order):
    data = simulate("ordinal").data.replace({"f": {"a": "1.1", "b": "1.10", "c": "beta"}})
    data.to_csv("data.csv", index=False)
    options = [
        "--family",
        "ordinal",
        "--order",
        "y=low,mid,high,top",
        *order,
        "--seed",
        1,
        "--save",
        "fit.nc",
    ]
    assert ("[T.1.1]" if order else "[T.1.10]") in run("fit", "y ~ C(f)", "data.csv", *options).out
    Path("new.csv").write_text("f,note\n1.10,2.50\n")
    printed = run("predict", "fit.nc", "new.csv", "--keep", "note").out
    assert printed.startswith("row,note,low,mid,high,top\r\n0,2.50,")
    assert_frame_equal(as_table(printed).drop(columns="note"), psm.load("fit.nc").predict({"f": ["1.10"]}))


@pytest.mark.stan
def test_a_fit_that_fails_its_checks_is_still_saved_and_has_its_own_status(run):
    result = run("fit", "y ~ x", "data.csv", "--draws", 20, "--save", "fit.nc")
    assert result.status == 3
    assert "FAILED" in result.out
    assert "do not trust" in result.err
    assert Path("fit.nc").exists()


@pytest.mark.parametrize("command", ["summary", "predict"])
def test_using_such_a_fit_has_that_status_too(run, command):
    result = run(command, SHORT_FIT, "-o", "out.csv")
    assert result.status == 3
    assert "too few effective draws" in result.err
    assert "mean" in pd.read_csv("out.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "y ~ x", "absent.csv"], "Cannot read absent.csv"),
        (["fit", "y ~ z", "data.csv"], "'z'"),
        (["fit", "y ~ x +", "data.csv"], "Cannot read the formula"),
        (["fit", "y ~ x", "data.csv", "--family", "poison"], "poisson"),
        (["fit", "y ~ x", "data.csv", "--family", "binomial"], 'pass --trials "n"'),
        (["fit", "y ~ x", "data.csv", "--seed", -1], "seed must be"),
        (["fit", "y ~ x", "data.csv", "--prior", "z=Normal(0, 1)"], "'z'"),
        (["fit", "y ~ x", "data.csv", "--prior", "x=Normal(0, -1)"], "scale must be a positive"),
        (["fit", "y ~ x", "data.csv", "--prior", "x=Normal(0, a)"], "as in Normal(location, scale)"),
        (["fit", "y ~ x", "data.csv", "--prior", "x=Gauss(0, 1)"], "with one of Normal"),
        (["fit", "y ~ x", "data.csv", "--prior", "x=Flat", "--prior", "x=Flat"], "two priors for 'x'"),
        (["fit", "y ~ x", "data.csv", "--save", "./data.csv"], "would be overwritten"),
        (["fit", "y ~ x", "data.csv", "--save", "a", "--report", "a"], "would be overwritten"),
        (["fit", "y ~ x", "data.csv", "--report", "absent/fit.html"], "there is no folder absent"),
        (["fit", "f ~ x", "data.csv", "--family", "ordinal"], "Give their order with --order COLUMN="),
        (["fit", "y ~ f", "data.csv", "--order", "f=a,b"], "has 'c' in row"),
        (["fit", "y ~ f", "data.csv", "--order", "f"], "List each level once"),
        (["fit", "y ~ f", "data.csv", "--order", "e=a,b"], "'e'"),
        (["summary", "data.csv"], "is not a saved fit"),
        (["predict", SHORT_FIT, "data.csv"], "'dose'"),
        (["predict", SHORT_FIT, "--keep", "id"], "no column 'id'"),
        (["predict", SHORT_FIT, "--kind", "median"], "Unknown kind"),
        (["study", "all", "--data", "data.csv"], "Name one study"),
    ],
)
def test_a_mistake_gets_a_message_and_status_1(run, arguments, message):
    before, result = Path("data.csv").read_bytes(), run(*arguments)
    assert (result.status, result.out) == (1, "")
    assert result.err.startswith("Error: ")
    assert message in result.err
    assert Path("data.csv").read_bytes() == before


def test_a_malformed_command_has_status_2(run):
    assert [run(*words).status for words in (["fit"], ["study", "beer"], ["fits"])] == [2, 2, 2]


def test_a_priors_key_may_hold_equals_signs_and_brackets():
    assert read_priors(["bs(x, df=4) = Horseshoe(share_nonzero=0.2)", "cor(*)=LKJ(2)", "x=Flat"]) == {
        "bs(x, df=4)": psm.Horseshoe(0.2),
        "cor(*)": psm.LKJ(2),
        "x": psm.Flat(),
    }


def test_study_runs_each_study_and_passes_on_a_failed_check(run, monkeypatch):
    def study(name, data, folder):
        if name == "coins":
            warnings.warn("Chains apart.", psm.ConvergenceWarning, stacklevel=1)
        return f"{name} {data} {folder}"

    monkeypatch.setattr(psm.studies, "run", study)
    result = run("study", "all")
    assert result.out == "wine None reports\n\ncoins None reports\n\nhome-runs None reports\n\n"
    assert (result.status, result.err) == (3, "Warning: Chains apart.\n")
    result = run("study", "wine", "--data", "mine.csv", "--output", "out")
    assert (result.status, result.out) == (0, "wine mine.csv out\n\n")


@pytest.mark.stan
def test_install_and_doctor_say_whether_stan_works(run, monkeypatch):
    engine.install(native=False)
    result = run("install", "--portable")
    assert result.status == 0
    assert "not compiled" not in result.out
    assert result.out.endswith("Everything works.\n")
    monkeypatch.setenv("CMDSTAN", os.fspath(Path("absent").absolute()))
    result = run("doctor")
    assert result.status == 1
    assert "absent" in result.out


def test_the_version_comes_without_importing_the_numerical_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "pystanmodels", "--version"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout == f"pystanmodels {psm.__version__}\n"
    assert "typer" in result.stderr
    assert "numpy" not in result.stderr
