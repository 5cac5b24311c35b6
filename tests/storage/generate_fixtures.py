"""Writes the fixtures of the current format version. Earlier versions are never regenerated."""

import json
from pathlib import Path

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fsearch as fs
from fsearch.storage.schema import FORMAT_VERSION


def generate_results():
    data = fs.datasets.make_spectra(20, 12)
    objective = fs.CVRMSE(fs.PLS(3), cv=KFold(4, shuffle=True))
    components = fs.Search(
        preprocess=StandardScaler(),
        space=fs.PrincipalComponents(5),
        objective=fs.CVRMSE(),
        strategy=fs.Exhaustive(),
    )
    yield "components", components.run(data.X, data.y)
    bands = [
        fs.Search(space=fs.Wavelengths(n_bands=n), objective=objective, strategy=fs.Forward())
        for n in (3, 6)
    ]
    yield "ensemble", fs.Ensemble(bands).run(data.X, data.y)
    xor = fs.datasets.make_xor()
    X = xor.X.replace({0: "no", 1: "yes"}).astype({"x1": "category"})
    model = make_pipeline(OneHotEncoder(), LogisticRegression())
    search = fs.Search(objective=fs.Consistency(), strategy=fs.Exhaustive())
    yield "classes", search.run(X, X["x4"]).with_model(model)


if __name__ == "__main__":
    output_directory, expected = Path(__file__).parent / "fixtures", {}
    for name, result in generate_results():
        result.save(output_directory / f"v{FORMAT_VERSION}-{name}.fsearch")
        predictions = result.predict(result.samples.table).tolist()
        expected[name] = {"names": result.names, "score": result.score, "predictions": predictions}
    (output_directory / f"v{FORMAT_VERSION}.json").write_text(json.dumps(expected) + "\n")
