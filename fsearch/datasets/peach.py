"""The public peach spectra."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from ..data.dataset import Dataset

_URL = (
    "https://raw.githubusercontent.com/nevernervous78/nirpyresearch/"
    "aaeb25cc4d0b4f797d3fef4f0d2edfefc3e68458/data/peach_spectra_brix.csv"
)
_SHA256 = "c6575eeeb1ce133780bb327a22b64efff20714005535d435caa49b2d263e8ae9"


def fetch_peach(folder: str | PathLike[str] | None = None) -> Dataset:
    """Fetch near-infrared spectra of 50 peaches, 1100 to 2298 nm, with their Brix values.

    The data is by Daniel Pelliccia, Nirpy Research (MIT licence). It is downloaded once and
    checked against its SHA-256 checksum.

    Parameters
    ----------
    folder : path, optional
        The directory of ``peach_spectra_brix.csv``; by default scikit-learn's data home.

    Returns
    -------
    Dataset
        The spectra, labelled by wavelength, and the sugar content.
    """
    from sklearn.datasets import fetch_file

    if folder is not None:
        folder = Path(folder).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
    table = pd.read_csv(fetch_file(_URL, folder=folder, sha256=_SHA256))
    X = table.drop(columns="Brix").set_axis(np.arange(1100.0, 2300.0, 2.0), axis="columns")
    return Dataset(X, table["Brix"], notes=["Peach spectra by Daniel Pelliccia, Nirpy Research."])
