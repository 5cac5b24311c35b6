"""The implementation of `fsearch run` and `fsearch demo`."""

from pathlib import Path
from typing import Any, Self

import attrs
import click
import numpy as np
import pandas as pd

import fsearch as fs

from ..data.samples import Samples
from ..experiments.assess import run_assessment
from ..experiments.design import ValidationDesign, design_validation
from ..experiments.fixed_split import split_samples
from ..experiments.outer_folds import DefaultFolds
from ..experiments.specimens import get_row_ids
from ..search.base import BaseResult
from ..utils.errors import InputError
from . import run_output
from .console import format_label, print_line
from .methods import (
    BUDGET_OPTIONS,
    COMPONENT_OPTIONS,
    CONSTRAINT_OPTIONS,
    build_method,
    parse_components,
    select_estimator,
)
from .options import get_output_paths, get_specified_options
from .outputs import get_sample_ids, reserve_stdout_for_json, write_output
from .paths import check_outputs
from .reading import read_dataset


def run_file(file: Path, options: dict[str, Any]) -> None:
    outputs = get_output_paths(options, file.stem)
    _check_option_conflicts(options, outputs)
    inputs = [file, options["targets_file"], options["test"]]
    check_outputs({"--checkpoint": options["checkpoint"], **outputs}, inputs)
    options = parse_components(options, "--")
    if options["python"]:
        print_line(
            fs.recipes.as_python(
                _Run.from_options(read_dataset(file, options, err=True), options, outputs).method
            )
        )
        return
    with reserve_stdout_for_json(outputs):
        data = read_dataset(file, options)
        test = None if options["test"] is None else read_dataset(options["test"], options)
        _Run.from_options(data, options, outputs, test).execute()


def run_demo(options: dict[str, Any]) -> None:
    outputs = get_output_paths(options, "demo")
    check_outputs(outputs, [])
    with reserve_stdout_for_json(outputs):
        data = fs.datasets.make_spectra()
        print_line(
            "Generated near-infrared spectra of mixtures, with one constituent as the target."
        )
        _Run.from_options(data, options, outputs).execute()
        print_line("\nWith your own data: fsearch run FILE --target NAME")


def _check_option_conflicts(options: dict[str, Any], outputs: dict[str, Path]) -> None:
    specified = {
        f"--{name}" for name in get_specified_options(options, ("cv", "test", "scoring"))
    } | outputs.keys()
    if options["python"] and outputs:
        raise click.UsageError(f"--python runs nothing, so it conflicts with {min(outputs)}.")
    if options["no_nested"] and (
        conflicts := specified & {"--cv", "--test", "--scoring", "--predictions"}
    ):
        raise click.UsageError(
            f"--no-nested holds nothing out, so it conflicts with {min(conflicts)}."
        )
    if {"--cv", "--test"} <= specified:
        raise click.UsageError("--test replaces --cv. Use one of them.")


@attrs.define
class _Run:
    data: fs.Dataset
    samples: Samples
    method: fs.Search | fs.Ensemble
    options: dict[str, Any]
    outputs: dict[str, Path]
    test: Any
    ids: pd.Index | None
    held_out_ids: pd.Series

    @classmethod
    def from_options(
        cls,
        data: fs.Dataset,
        options: dict[str, Any],
        outputs: dict[str, Path],
        test: Any = None,
    ) -> Self:
        samples, ids = Samples.from_dataset(data), get_row_ids(data.X)
        held_out_ids = get_sample_ids((test or data).X)
        if data.is_test is not None and test is None and options.get("cv") is None:
            is_test = np.asarray(data.is_test)
            samples, ids, test = split_samples(samples, ids, is_test)
            held_out_ids = held_out_ids[is_test]
        parameters = get_specified_options(
            options, COMPONENT_OPTIONS + CONSTRAINT_OPTIONS + BUDGET_OPTIONS
        )
        parameters["random_state"] = options["seed"]
        method = build_method(
            data, samples, parameters, single=options["single"], outer_cv=options.get("cv")
        )
        return cls(data, samples, method, options, outputs, test, ids, held_out_ids)

    def execute(self) -> None:
        """Search on all rows before assessing, so that an interrupted run has a selection."""
        data, samples, options = self.data, self.samples, self.options
        print_line(f"{data.X.shape[0]} samples, {data.X.shape[1]} features.\n")
        run_output.print_method(self.method)
        is_nested = not options.get("no_nested")
        estimator = (
            self._select_estimator(samples) if is_nested or "--save" in self.outputs else None
        )
        design = self._design_validation(estimator) if is_nested else None
        samples = samples if design is None else design.samples
        try:
            result = self.method.run_samples(
                samples, n_jobs=options["jobs"], checkpoint=options.get("checkpoint"), progress=True
            )
        except fs.SearchInterrupted as interrupt:
            result = interrupt.result
        if estimator is not None:
            result = result.with_model(estimator)
        try:
            self._print_result(result)
            if result.stop_reason == "interrupted":
                raise KeyboardInterrupt
            assessment = None if design is None else self._assess_method(result, design)
        except KeyboardInterrupt, Exception:
            self._write_outputs(result, None, replace=False)
            raise
        self._write_outputs(result, assessment, replace=True)

    def _select_estimator(self, samples: Samples) -> Any:
        estimator, name = select_estimator(self.method, samples, self.options.get("estimator"))
        if estimator is not None:
            run_output.print_field("Model", name)
        return estimator

    def _design_validation(self, estimator: Any) -> ValidationDesign:
        options, cv = self.options, self.options.get("cv")
        try:
            return design_validation(
                self.method,
                self.samples,
                ids=self.ids,
                cv=DefaultFolds(cv) if isinstance(cv, int) else cv,
                test=self.test,
                scoring=options.get("scoring"),
                estimator=estimator,
                allow_shared_specimens=options.get("allow_shared_specimens", False),
                random_state=options["seed"],
            )
        except InputError as error:
            if "cv" not in error.parameters:
                raise
            raise InputError(t"--cv: {error}") from error

    def _print_result(self, result: BaseResult) -> None:
        run_output.print_selection(result)
        if bands := getattr(self.data, "informative", None):
            band_ranges = ", ".join(
                f"{format_label(low)} to {format_label(high)}" for low, high in bands
            )
            run_output.print_field("Known bands", f"{band_ranges} (where the target absorbs)")
        run_output.print_search_score(result)

    def _assess_method(self, result: BaseResult, design: ValidationDesign) -> fs.Assessment:
        y = self.data.y
        assessment = run_assessment(
            design,
            target_names=tuple(y.columns) if isinstance(y, pd.DataFrame) else None,
            result=result,
            checkpoint=self.options.get("checkpoint"),
            n_jobs=self.options["jobs"],
        )
        run_output.print_assessment(assessment, result.notes)
        return assessment

    def _write_outputs(
        self, result: BaseResult, assessment: fs.Assessment | None, *, replace: bool
    ) -> None:
        contents = {
            "--save": lambda: result,
            "--json": lambda: self._build_summary(result, assessment),
            "--csv": lambda: _build_feature_frame(result),
            "--report": lambda: assessment or result,
        }
        if assessment is not None:
            contents["--predictions"] = lambda: self._build_prediction_frame(assessment)
        for option, content in contents.items():
            if option in self.outputs:
                write_output(option, content(), self.outputs[option], replace=replace)

    def _build_summary(
        self, result: BaseResult, assessment: fs.Assessment | None
    ) -> dict[str, Any]:
        return {
            "names": result.names,
            "subset": result.subset,
            "features": result.feature_names,
            "ranges": run_output.get_channel_ranges(result),
            "objective": result.label,
            "search_score": result.score,
            "n_evaluations": result.n_evaluations,
            "n_failed": result.n_failed,
            "stop_reason": result.stop_reason,
            "optimal": result.optimal,
            "assessment": None if assessment is None else assessment.to_dict(),
            "n_samples": self.data.X.shape[0],
            "n_features": self.data.X.shape[1],
            "notes": [*self.data.notes, *result.notes],
            "method": fs.recipes.as_python(self.method),
        }

    def _build_prediction_frame(self, assessment: fs.Assessment) -> pd.DataFrame:
        frame = assessment.to_frame()
        frame.insert(0, "sample", self.held_out_ids.to_numpy()[frame.pop("row")])
        return frame


def _build_feature_frame(result: BaseResult) -> pd.DataFrame:
    frame = pd.DataFrame({"feature": result.feature_names})
    if result.is_ensemble:
        frame["frequency"] = result.frequency.to_numpy()[result.support]
    return frame
