import sys
import types
from importlib.metadata import EntryPoint

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin

import fsearch as fs
from fsearch.core.registry import Registry, get_registry
from tests.oracles import make_regression_data


@pytest.fixture
def install_plugin(monkeypatch):
    def make_entry_point(module_name, **hooks):
        module = types.ModuleType(module_name)
        for hook, components in hooks.items():
            setattr(module, hook, fs.hookimpl((lambda value: lambda: value)(components)))
        monkeypatch.setitem(sys.modules, module_name, module)
        return EntryPoint("same-name", module_name, "fsearch")

    monkeypatch.setattr(get_registry(), "entries", list(get_registry().entries))
    return make_entry_point


def test_broken_plugin_raises_only_on_use(install_plugin):
    actual = Registry(
        [
            EntryPoint("gone", "no_such_module", "fsearch"),
            install_plugin("misspelled", fsearch_strategys=[fs.Backward]),
            install_plugin("good", fsearch_strategies=[fs.Forward, "no_such_module:Lazy"]),
        ]
    )
    assert actual.find("strategy", "forward") is fs.Forward
    with pytest.raises(fs.PluginError, match="'Lazy' of the plugin good cannot be loaded"):
        actual.find("strategy", "lazy")
    with pytest.raises(
        fs.PluginError, match=r"(?s)no_such_module could not be loaded.*fsearch_strategys"
    ):
        actual.find("strategy", "backward")


def test_duplicate_name_error_lists_both_plugins(install_plugin):
    actual = Registry(
        [
            install_plugin("one", fsearch_spaces=["a:Bands"]),
            install_plugin("two", fsearch_spaces=["b:Bands"]),
        ]
    )
    with pytest.raises(fs.PluginError, match="by one and by two"):
        actual.find("space", "Bands")


@pytest.mark.usefixtures("install_plugin")
def test_register_replaces_own_entry_but_not_builtin():
    for value in (1.0, 2.0):

        @fs.register
        @fs.objective("minimize")
        def custom_objective(X, y, value=value):
            return value

    assert (
        fs.Search(objective="custom_objective", strategy="forward")
        .run(*make_regression_data())
        .score
        == 2.0
    )
    with pytest.raises(fs.PluginError, match=r"fsearch\.builtin"):
        fs.register(custom_objective, name="CFS")


class Mean(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


class Singles(fs.Scorer):
    def score(self, subset):
        return 99.0 if len(subset) == 1 else np.nan


def test_plugin_fast_path_falls_back_on_nan(install_plugin, monkeypatch):
    monkeypatch.setitem(sys.modules, Mean.__module__, types.SimpleNamespace(Mean=Mean))
    entry_point = install_plugin(
        "fast", fsearch_fast_paths={Mean: lambda estimator, validation: Singles()}
    )
    get_registry().add_plugin(entry_point.load(), "fast")
    X, y = make_regression_data()
    result = fs.Search(objective=fs.CVRMSE(Mean()), strategy="ranked").run(X, y)
    assert (result.engine, result.best_by_size[1].score) == ("Singles", 99)
    assert result.best_by_size[2].score == pytest.approx(y.std(), rel=0.1)
