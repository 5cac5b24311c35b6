import csv
import subprocess
import sys
from html.parser import HTMLParser

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

import fsearch as fs
from fsearch.utils.csv_export import write_csv

NAMES = ["<script>alert(1)</script>", "=1+1", "$x_{", "{{ 7 * 7 }}"]
X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)), columns=NAMES)
Y = (X.sum(axis=1) + np.random.default_rng(1).normal(0, 0.2, 30)).rename('"><script>')
SEARCH = fs.Search(objective=fs.CVRMSE(), strategy="forward")


class ParsedPage(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def render_page(subject, tmp_path):
    return ParsedPage(subject.report(tmp_path / "page.html").read_text(encoding="utf-8"))


def override_duration(result):
    """Set a short duration, so that JIT time or CPU load cannot disable nested validation."""
    return attrs.evolve(result, seconds=0.01)


SUBJECTS = {
    "result": lambda: override_duration(SEARCH.run(X, Y)),
    "ensemble": lambda: override_duration(fs.Ensemble([SEARCH, SEARCH]).run(X, Y)),
    "targets": lambda: fs.assess(SEARCH, X, X.iloc[:, :2] + 0.1, groups=np.arange(30) // 2),
    "test set": lambda: fs.assess(SEARCH, X[:20], Y[:20], test=(X[20:], Y[20:])),
    "sklearn": lambda: fs.assess(SelectKBest(f_regression, k=4), X, Y, estimator=Ridge()),
    "benchmark": lambda: fs.benchmark(
        {NAMES[0]: fs.Dataset(X, Y)},
        {NAMES[0]: SEARCH, "$x_{$": attrs.evolve(SEARCH, include=["<script>"]), "r": Ridge()},
        seeds=range(2),
        cv=3,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", SUBJECTS)
def test_page_is_self_contained_and_escapes_names(kind, tmp_path):
    subject = SUBJECTS[kind]()
    page = render_page(subject, tmp_path)
    assert NAMES[0] in page.text
    assert "script" not in page.tags + ParsedPage(subject._repr_html_()).tags
    assert page.sources
    assert all(source.startswith("data:image/png;base64,") for source in page.sources)


def test_result_page_shows_nested_error_and_baseline(tmp_path):
    search = attrs.evolve(SEARCH, max_size=2)
    assessment = fs.assess(search, X, Y, cv=KFold(5, shuffle=True, random_state=0))
    text = render_page(override_duration(search.run(X, Y)), tmp_path).text
    assert f"Held-out RMSE{assessment.rmse:#.4g}" in text
    assert f"Baseline{assessment.baseline_rmse:#.4g}" in text
    assert "not a prediction error" in text


@pytest.mark.parametrize(
    ("make_result", "reason"),
    [
        (lambda: attrs.evolve(SEARCH.run(X, Y), seconds=100), "about 500 s"),
        (
            lambda: override_duration(attrs.evolve(SEARCH, objective=fs.CFS()).run(X, Y)),
            "CFS has no model",
        ),
        (lambda: override_duration(SEARCH.adopt(X, Y, [0])), "The subset was given"),
        (
            lambda: override_duration(attrs.evolve(SEARCH, objective=fs.CVRMSE(cv=30)).run(X, Y)),
            "failed",
        ),
    ],
)
def test_result_page_explains_missing_error_estimate(make_result, reason, tmp_path):
    text = render_page(make_result(), tmp_path).text
    assert reason in text
    assert "fs.assess" in text
    assert "Held-out RMSE" not in text


def test_notebook_display_runs_no_search(monkeypatch):
    data = fs.datasets.make_spectra(30, 40)
    result, assessment = SEARCH.run(data.X, data.y), fs.assess(SEARCH, data.X, data.y)
    monkeypatch.delattr(fs.Search, "run_samples")
    monkeypatch.delattr(fs.CVRMSE, "bind")
    assert "rect" in ParsedPage(result._repr_html_()).tags
    assert f"{assessment.rmse:#.4g}" in assessment._repr_html_()


@pytest.mark.slow
def test_card_imports_no_matplotlib_and_report_no_pyplot(tmp_path):
    script = """
import sys, fsearch as fs
data = fs.datasets.make_xor()
result = fs.Search(objective=fs.Consistency(), strategy="forward").run(data.X, data.y)
result._repr_html_()
assert "matplotlib" not in sys.modules
result.report(sys.argv[1])
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "page.html"], check=True)


def test_csv_export_escapes_formulas(tmp_path):
    frame = pd.DataFrame(
        {"=1+1": ["=1+1", "\t@a", "Å"], "names": [("-x", "y"), ("y",), None], "n": [-1.5, 0, 2]},
        index=pd.Index(["+1", "b", "c"], name="key"),
    )
    with write_csv(frame, tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["key", "'=1+1", "names", "n"],
            ["'+1", "'=1+1", "'-x, y", "-1.5"],
            ["b", "'\t@a", "y", "0.0"],
            ["c", "Å", "", "2.0"],
        ]


def test_invalid_report_path_raises(tmp_path):
    with pytest.raises(fs.InputError, match=r"(folder|directory) that exists"):
        SEARCH.run(X, Y).report(tmp_path / "missing" / "page.html")
