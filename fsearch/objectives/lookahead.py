"""Predicts the next steps of forward selection, so that one pass over X serves all of them."""

import numpy as np

# Below this column count a pass over X costs less than the prediction.
MIN_COLUMNS = 512
# A matrix product with this many vectors takes about as long as three with one vector.
BLOCK_SIZE = 16
_SHORTLIST_SIZE = 128


def select_shortlist(gains: np.ndarray, required_column: int) -> np.ndarray:
    """Return `required_column`, followed by the other columns with the highest `gains`."""
    columns = np.argpartition(-gains, _SHORTLIST_SIZE)[:_SHORTLIST_SIZE]
    return np.concatenate([[required_column], columns[columns != required_column]])
