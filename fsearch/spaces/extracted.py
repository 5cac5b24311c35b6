"""Spaces whose units are computed from all columns."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..core.space import Space, Units
from ..core.validators import make_method_validator, whole
from ..data.estimators import fit_transformer
from ..data.table import Table
from ..utils.errors import InputError
from .principal import PrincipalComponents

_MAX_DENSE_ROWS = 2000


def check_component_count(space_name: str, n: int, max_components: int, table: Table) -> None:
    """Raise `InputError` if `n` exceeds `max_components`."""
    if n > max_components:
        raise InputError(
            f"{space_name}({n}) is impossible: these {table.shape[0]} rows and {table.shape[1]} "
            f"columns have at most {max(max_components, 0)} components. Decrease n."
        )


def make_numbered_units(features: np.ndarray, prefix: str, transformer: Any) -> Units:
    """Return one unit per column of `features`, named `prefix` plus a 1-based index."""
    names = pd.Index([f"{prefix}{number + 1}" for number in range(features.shape[1])], dtype=object)
    return Units.of_features(Table(np.asfortranarray(features), names), transformer)


def compute_sign_flips(vectors: np.ndarray) -> np.ndarray:
    """Return the signs that make each row's largest-magnitude entry positive."""
    return np.sign(np.take_along_axis(vectors, np.abs(vectors).argmax(axis=1)[:, None], axis=1))


@attrs.frozen
class Extracted(Space):
    """A space with one unit per output column of a scikit-learn transformer.

    Parameters
    ----------
    transformer : scikit-learn transformer
        A clone is fitted, with the search's seed if it is unseeded. It receives y, so a
        supervised transformer increases the optimistic bias of the search score; `assess` refits
        it in every fold.
    """

    transformer: Any = attrs.field(
        validator=[
            make_method_validator("fit_transform", "a scikit-learn transformer"),
            make_method_validator("transform", "a transformer that can transform new samples"),
        ]
    )

    def fit(self, table: Table, y: np.ndarray, seed: int) -> Units:
        try:
            fitted, features = fit_transformer(self.transformer, table, y, seed)
        except ValueError as error:
            raise InputError(
                f"Extracted: {type(self.transformer).__name__} cannot be fitted to these "
                f"{table.shape[0]} rows and {table.shape[1]} columns. Change its parameters or the "
                f"data. Cause: {error}"
            ) from error
        return Units.of_features(features, fitted)


@attrs.frozen(eq=False)
class Unmixing:
    """Fitted independent components, under the attribute names of scikit-learn's FastICA."""

    mean_: np.ndarray
    components_: np.ndarray
    mixing_: np.ndarray

    def transform(self, X: Any) -> np.ndarray:
        return (
            Table.from_data(X).numbers("IndependentComponents") - self.mean_
        ) @ self.components_.T


@attrs.frozen
class IndependentComponents(Space):
    """FastICA's `n` sources within the first `n` principal components, named IC1, IC2, ...

    The sources have unit variance and are sorted by explained variance of X.

    Parameters
    ----------
    n : int
        Number of components.
    max_iter : int
        Maximum number of FastICA iterations.
    """

    n: int = attrs.field(validator=whole(1))
    max_iter: int = attrs.field(default=1000, validator=whole(1))

    def fit(self, table: Table, y: np.ndarray, seed: int) -> Units:
        from sklearn.decomposition import FastICA

        space_name, (n_rows, n_columns) = "IndependentComponents", table.shape
        check_component_count(space_name, self.n, min(n_rows - 1, n_columns), table)
        table.numbers(space_name)
        principal = PrincipalComponents(self.n).fit(table, y, seed)
        scales = principal.table.values.std(axis=0)
        check_component_count(space_name, self.n, int(np.count_nonzero(scales)), table)
        whitened = principal.table.values / scales
        ica = FastICA(whiten=False, max_iter=self.max_iter, random_state=seed).fit(whitened)
        directions = principal.transformer.components_
        order = np.argsort(-np.linalg.norm(ica.components_ * scales, axis=1), kind="stable")
        rotation = ica.components_[order]
        rotation *= compute_sign_flips(rotation * scales @ directions)
        unmixing = Unmixing(
            principal.transformer.mean_,
            components_=rotation / scales @ directions,
            mixing_=(rotation * scales @ directions).T,
        )
        return make_numbered_units(whitened @ rotation.T, "IC", unmixing)


@attrs.frozen(eq=False)
class LocalEmbedding:
    """A fitted LocallyLinearEmbedding, whose coordinates are scaled to a variance of one."""

    embedding: Any

    def transform(self, X: Any) -> np.ndarray:
        coordinates = self.embedding.transform(Table.from_data(X).numbers("LocallyLinear"))
        return coordinates * np.sqrt(len(self.embedding.embedding_))


@attrs.frozen
class LocallyLinear(Space):
    """The first `n` coordinates of a locally linear embedding, named LLE1, LLE2, ...

    Parameters
    ----------
    n : int
        Number of coordinates.
    n_neighbors : int, optional
        Number of neighbours that reconstruct each row. The default is ``max(12, n + 1)``.
    """

    n: int = attrs.field(validator=whole(1))
    n_neighbors: int | None = attrs.field(default=None, validator=whole(1, optional=True))

    def fit(self, table: Table, y: np.ndarray, seed: int) -> Units:
        from sklearn.manifold import LocallyLinearEmbedding

        n_rows, n_columns = table.shape
        check_component_count("LocallyLinear", self.n, min(n_rows - 2, n_columns), table)
        n_neighbors = self.n_neighbors or min(max(12, self.n + 1), n_rows - 1)
        if n_neighbors >= n_rows:
            raise InputError(
                f"LocallyLinear: n_neighbors={n_neighbors} must be less than the {n_rows} rows."
            )
        X = table.numbers("LocallyLinear")
        embedding = LocallyLinearEmbedding(
            n_neighbors=n_neighbors,
            n_components=self.n,
            # ARPACK fails on disconnected clusters, so it is used only for large tables.
            eigen_solver="dense" if n_rows <= _MAX_DENSE_ROWS else "arpack",
            random_state=seed,
        )
        try:
            fitted = LocalEmbedding(embedding.fit(X))
        except ValueError as error:
            raise InputError(
                "LocallyLinear found no embedding, as happens when the rows form separate "
                "clusters. Increase n_neighbors, or use DiffusionMap."
            ) from error
        # Transform the training rows like new rows, so that a model receives consistent features.
        return make_numbered_units(fitted.transform(X), "LLE", fitted)
