from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from simulation import simulate

import pystanmodels as psm
from pystanmodels.results.plots.canvas import heading, panels
from pystanmodels.results.report import Alert, Page, Preformatted, Section, fit_page

MARKUP = '"><script>alert(1)</script>&amp;{{ 7 * 7 }}'


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def words(page):
    items = [*page.introduction, *(item for section in page.sections for item in section.items)]
    return {kind: " ".join(own for own in items if type(own) is kind) for kind in (str, Alert, Preformatted)}


def test_all_text_stays_text():
    figure, _ = panels()
    heading(figure, MARKUP)
    table = pd.DataFrame({MARKUP: [MARKUP]}, index=pd.Index([MARKUP], name=MARKUP))
    items = [MARKUP, Alert(MARKUP), Preformatted(MARKUP), table, figure]
    parsed = Parsed(Page(MARKUP, [Section(MARKUP, items)], [MARKUP]).html())
    assert "script" not in parsed.tags
    assert parsed.text.count(MARKUP) == 12


def test_long_cells_and_small_numbers_are_shown_whole():
    table = pd.DataFrame({"text": ["word " * 40 + "end"] * 2, "number": [1.2344e-9, 123456.7]})
    text = Parsed(Page("", [Section("", [table])]).html()).text
    assert all(part in text for part in ("end", "1.234e-09", "123,457"))


def test_a_failure_leaves_the_old_page(tmp_path):
    path = Page("é old", []).write(tmp_path / "new folder" / "page.html")
    broken, (axes,) = panels()
    axes.set_title("$x^$")
    with pytest.raises(ValueError, match="x"):
        Page("new", [Section("", [broken])]).write(path)
    assert "é old" in path.read_text(encoding="utf-8")
    assert list(path.parent.iterdir()) == [path]
    with pytest.raises(psm.StorageError, match="Cannot write"):
        Page("", []).write(path / "inside a file.html")


@pytest.mark.stan
def test_a_multilevel_report_is_whole_and_self_contained(tmp_path):
    data = simulate("gaussian", rows=60, groups=6).data
    fit = psm.fit("y ~ f + (1 | g)", data.assign(f=MARKUP + data.f, g=MARKUP + data.g), seed=1)
    parsed = Parsed(fit.report(tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "script" not in parsed.tags
    assert parsed.tags.count("img") == 8
    assert all(link.startswith(("#", "data:image/png")) for link in parsed.links)
    for part in (
        str(fit.model),
        "passed its checks",
        "shift",
        "p_equal",
        f"{MARKUP}g05",
        f"numpy {np.__version__}",
    ):
        assert part in parsed.text
    assert "Not shown" not in parsed.text


@pytest.mark.stan
def test_a_failed_fit_says_so_first():
    fit = psm.CoinHierarchy([3, 4], [15, 5]).fit(seed=1)
    values = fit.posterior.values.copy()
    values[0, :, 0] /= 4
    page = fit_page(psm.Fit(fit.model, replace(fit.posterior, values=values)))
    assert isinstance(page.introduction[0], Alert)
    assert "The chains disagree about omega" in words(page)[Alert]


@pytest.mark.stan
def test_a_failed_predictive_check_is_pointed_out():
    fit = psm.fit("y ~ 1", simulate("zero_inflated_poisson").data, "poisson", seed=1)
    assert "as extreme as the data in: sd, zeros" in words(fit_page(fit))[Alert]


def test_a_prior_has_a_report_without_diagnostics():
    page = fit_page(psm.CoinHierarchy([3, 4], [15, 5]).sample_prior(draws=50, seed=1))
    titles = ["Model and priors", "Estimates", "Prior predictive checks", "Group effects", "Versions"]
    assert [section.title for section in page.sections] == titles
