"""Hook implementations that register the plugin's components."""

import fsearch as fs


@fs.hookimpl
def fsearch_strategies() -> list[str]:
    """Return the import paths of the strategies."""
    names = ["BackwardIntervals", "SynergyIntervals", "CARS", "MCUVE", "SuccessiveProjections"]
    return [f"fsearch_chemometrics:{name}" for name in names]


@fs.hookimpl
def fsearch_rankers() -> list[str]:
    """Return the import paths of the rankers."""
    return [f"fsearch_chemometrics:{name}" for name in ["VIP", "SelectivityRatio", "Reliability"]]
