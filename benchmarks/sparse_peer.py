"""Time one sparse regression peer: `python sparse_peer.py PEER PROBLEM.npz` prints JSON.

This script may run under an older Python, so it imports only the peer and the harness.
"""

import json
import sys

import numpy as np
from harness import time_call


def prepare_l0learn(X, y, size):
    import l0learn

    X = np.asfortranarray(X)

    def select_columns():
        model = l0learn.fit(X, y, penalty="L0", max_support_size=size)
        sizes = np.array(model.support_size[0])
        index = np.where(sizes <= size, sizes, -1).argmax()
        return model.coeffs[0][:, index].nonzero()[0]

    return select_columns


def prepare_abess(X, y, size):
    from abess import LinearRegression

    return lambda: np.flatnonzero(LinearRegression(support_size=[size], thread=1).fit(X, y).coef_)


def prepare_mrmrs(X, y, size):
    import polars as pl
    from mrmrs import mrmr

    frame, target = pl.DataFrame(X, schema=list(map(str, range(X.shape[1])))), pl.Series("y", y)
    return lambda: [feature.name for feature in mrmr(frame, target, size, "regression")]


if __name__ == "__main__":
    prepare = {"l0learn": prepare_l0learn, "abess": prepare_abess, "mrmrs": prepare_mrmrs}
    problem = np.load(sys.argv[2])
    seconds, columns = time_call(
        prepare[sys.argv[1]](problem["X"], problem["y"], int(problem["size"]))
    )
    print(json.dumps([seconds, sorted(map(int, columns))]))
