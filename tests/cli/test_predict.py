"""`fsearch predict` on other axes and file kinds, and with third-party preprocessing."""

import io
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.neighbors import KNeighborsClassifier

import fsearch as fs
from fsearch.cli.expressions import parse_expression
from fsearch.cli.predict import predict_file

AXIS = np.arange(1000, 1080, 4.0)
SLOPES = np.linspace(1, 2, 12)


def make_lines(axis):
    return pd.DataFrame(np.outer(SLOPES, axis - 900) + 0.123, columns=axis)


def save_result(X, subset):
    search = fs.Search(objective=fs.RSS(), strategy="Forward")
    result = search.adopt(X, SLOPES, subset)
    result.save("result.fsearch")
    return result


def read_predictions(output):
    return pd.read_csv(io.StringIO(output.stdout)).predicted


@pytest.mark.parametrize("shift", [1e-9, 1.5])
def test_predict_on_shifted_axis_with_other_column(cli, shift):
    age = np.arange(12) % 5 + 0.5
    save_result(make_lines(AXIS).assign(age=age), [3, 20])
    make_lines(AXIS + shift).assign(age=age).to_csv("new.csv", index=False)
    output = cli("predict result.fsearch new.csv")
    assert_allclose(read_predictions(output), SLOPES)
    assert ("Interpolated" in output.stderr) == (shift > 1)


def test_predict_on_other_range_raises(cli):
    save_result(make_lines(AXIS), [3])
    make_lines(AXIS + 500).to_csv("new.csv", index=False)
    message = cli("predict result.fsearch new.csv", 1).stderr
    assert "1500 to 1576" in message
    assert "1000 to 1076" in message


@pytest.mark.parametrize("source", ["spectra", "spectra/*.txt"])
def test_predict_on_spectrum_files(cli, source):
    save_result(make_lines(AXIS), [3])
    Path("spectra").mkdir()
    for row, spectrum in make_lines(np.arange(990, 1090, 1.5)).iterrows():
        spectrum.to_csv(f"spectra/s{row:02}.txt", header=False, sep="\t")
    assert_allclose(read_predictions(cli(f"predict result.fsearch {source}")), SLOPES)


def test_class_is_escaped_only_in_files(cli, monkeypatch):
    X = make_lines(AXIS)
    search = fs.Search(objective=fs.CFS(), strategy="Forward")
    result = search.adopt(X, ["+"] * 6 + ["-"] * 6, [3]).with_model(KNeighborsClassifier(1))
    result.save("result.fsearch")
    X.to_csv("new.csv", index=False)
    assert read_predictions(cli("predict result.fsearch new.csv"))[0] == "+"
    cli("predict result.fsearch new.csv --output output.csv")
    assert pd.read_csv("output.csv").predicted[0] == "'+"
    monkeypatch.setattr("fsearch.cli.reading.render_message", str)
    with open("redirected.csv", "w", encoding="utf-8") as file, redirect_stdout(file):
        predict_file(Path("result.fsearch"), Path("new.csv"), {})
    assert pd.read_csv("redirected.csv").predicted[0] == "'+"


@pytest.mark.slow
@pytest.mark.parametrize("prefix", ["chemotools.scatter.", ""])
def test_third_party_transformer_is_saved(cli, prefix):
    pytest.importorskip("chemotools")
    data = fs.datasets.make_spectra()
    X = pd.DataFrame(data.X).iloc[:, :20]
    X.assign(y=np.asarray(data.y)).to_csv("data.csv", index=False)
    cli(
        f"run data.csv --target y --preprocess {prefix}MultiplicativeScatterCorrection "
        "--objective RSS --strategy Forward --max-size 2 --no-nested --save result.fsearch"
    )
    result = fs.load("result.fsearch")
    assert type(result.search.preprocess).__module__.startswith("chemotools")
    assert_allclose(read_predictions(cli("predict result.fsearch data.csv")), result.predict(X))


@pytest.mark.parametrize(
    "text", ["os.getcwd()", "pathlib.Path('a')", "sklearn.base.clone(1)", "sklearn.absent.Model"]
)
def test_dotted_path_must_be_trusted_estimator(text):
    with pytest.raises(fs.InputError, match="must name an estimator class"):
        parse_expression(text, "--preprocess")
