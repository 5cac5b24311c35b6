"""Plugin hooks. fsearch always imports this module, so it returns import paths, not classes."""

import fsearch as fs


@fs.hookimpl
def fsearch_objectives() -> list[str]:
    """Return the import paths of the objectives."""
    return ["fsearch_example.objective:LeaveOneOut"]


@fs.hookimpl
def fsearch_strategies() -> list[str]:
    """Return the import paths of the strategies."""
    return ["fsearch_example.strategy:PlusMinus"]
