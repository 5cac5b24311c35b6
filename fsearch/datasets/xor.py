"""A table in which only combinations of columns carry information."""

from itertools import product

import pandas as pd

from ..data.dataset import Dataset
from ..utils.errors import InputError


def make_xor(copies: int = 1) -> Dataset:
    """Generate the XOR table, whose smallest consistent subset is x1 with x4.

    x1, x2, x3 and x5 take all 16 combinations of 0 and 1, x4 is x2 XOR x3, and the class is
    x1 XOR x4. No single column carries information about the class.

    Parameters
    ----------
    copies : int
        How many times the 16 rows are repeated.

    Returns
    -------
    Dataset
        The five columns and the class.

    Examples
    --------
    >>> make_xor(copies=2).X.shape
    (32, 5)
    """
    if copies < 1:
        raise InputError(f"copies must be at least 1, not {copies}.")
    X = pd.DataFrame(list(product((0, 1), repeat=4)) * copies, columns=["x1", "x2", "x3", "x5"])
    X.insert(3, "x4", X["x2"] ^ X["x3"])
    y = (X["x1"] ^ X["x4"]).rename("class")
    return Dataset(X, y, notes=["The class is x1 XOR x4, and x4 is x2 XOR x3."])
