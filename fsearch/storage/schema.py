"""The result format, version 1. Keys and class names are literal, so a rename cannot change it.

This module builds and parses the records of data and components. `search.saving` nests them::

    result file    samples, search, and the keys of a result
    ensemble file  samples, searches, limits, findings, members
    member         search, samples (None if shared), origin, and the keys of a result
    result         findings, records, problem, estimator, details, model, predictions
    search         parts (a component record for each key of PLACEHOLDER_TYPES), limits
"""

from typing import Any

from ..core.problem import Problem
from ..core.space import Units
from ..data.samples import Samples
from ..data.table import Table

type Record = dict[str, Any]

FORMAT_NAME, FORMAT_VERSION = "fsearch result", 1

# Stored name -> current location. An exported class needs no entry: it is "fsearch:Name".
STORED_CLASS_NAMES = {
    "fsearch.core.objective:FunctionObjective": "fsearch.core.objective:FunctionObjective",
    "fsearch.core.search:Given": "fsearch.search.search:FixedSubset",
}

# Stored name -> parameters added since, with the values that reproduce a record that lacks them.
ADDED_PARAMETERS: dict[str, Record] = {
    "fsearch:Derivative": {"axis": None},
    "fsearch:FillGaps": {"axis": None},
}


def build_table_record(table: Table) -> Record:
    record = {"data": table.data, "labels": table.labels, "dtypes": table.dtypes}
    return record if table.axis_unit is None else record | {"axis_unit": table.axis_unit}


def parse_table_record(record: Record) -> Table:
    return Table(record["data"], record["labels"], record["dtypes"], record.get("axis_unit"))


def build_samples_record(samples: Samples) -> Record:
    return {
        "table": build_table_record(samples.table),
        "y": samples.y,
        "groups": samples.groups,
        "sample_weight": samples.sample_weight,
        "y_is_categorical": samples.y_is_categorical,
        "target_name": samples.target_name,
    }


def parse_samples_record(record: Record) -> Samples:
    return Samples(
        table=parse_table_record(record["table"]),
        y=record["y"],
        groups=record["groups"],
        sample_weight=record["sample_weight"],
        y_is_categorical=record["y_is_categorical"],
        target_name=record["target_name"],
    )


def build_problem_record(problem: Problem) -> Record:
    units, is_preprocessed = problem.units, problem.preprocess is not None
    return {
        "preprocessed": build_table_record(problem.preprocessed) if is_preprocessed else None,
        "extracted": build_table_record(units.table) if units.sources is None else None,
        "units": {
            "names": units.names,
            "offsets": units.offsets,
            "sources": units.sources,
            "axis": units.axis,
        },
        "excluded": problem.excluded,
        "seed": problem.seed,
    }


def parse_problem_record(
    record: Record, samples: Samples, preprocess: Any, transformer: Any
) -> Problem:
    """Return the problem as stored, with placeholders for `preprocess` and `transformer`."""
    preprocessed = samples.table
    if record["preprocessed"] is not None:
        preprocessed = parse_table_record(record["preprocessed"])
    sources = record["units"]["sources"]
    is_extracted = sources is None
    units = Units(
        parse_table_record(record["extracted"]) if is_extracted else preprocessed.take(sources),
        names=record["units"]["names"],
        offsets=record["units"]["offsets"],
        sources=sources,
        transformer=transformer if is_extracted else None,
        axis=record["units"]["axis"],
    )
    return Problem(samples, preprocess, preprocessed, units, record["excluded"], record["seed"])
