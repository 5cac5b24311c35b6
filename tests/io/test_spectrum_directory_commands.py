"""A directory of spectra and a reference sheet through the command line."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from fsearch.cli import main


@pytest.mark.slow
def test_run_save_and_predict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "spectra").mkdir()
    rng = np.random.default_rng(0)
    axis = 4000.5 - 4 * np.arange(20)
    spectra = rng.normal(size=(1000, 20)).round(5)
    ids = [f"s{number}" for number in range(1000)]
    for sample_id, values in zip(ids, spectra, strict=True):
        np.savetxt(f"spectra/{sample_id}.csv", np.c_[axis, values], fmt="%.5f", delimiter=",")
    protein = pd.Series(10 + 2 * spectra[:, 3] - spectra[:, 11], index=ids, name="protein")
    protein += rng.normal(scale=0.01, size=1000)
    protein.sample(frac=1, random_state=0).to_csv("spectra/references.csv", index_label="sample")

    for command in [
        "run spectra --targets-file spectra/references.csv --target protein --save model.fsearch"
        " --objective BIC --strategy Forward",
        "predict model.fsearch spectra --output predicted.csv",
    ]:
        result = CliRunner().invoke(main, command)
        assert result.exit_code == 0, result.output

    predicted = pd.read_csv("predicted.csv", index_col=0)
    assert list(predicted.index) == ids
    np.testing.assert_allclose(predicted.iloc[:, 0], protein, atol=0.1)
