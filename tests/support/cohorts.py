"""Simulated screening cohorts, as files that a user would bring."""

import csv
import io

import numpy as np

from panelscore.panels.readers import read_files
from panelscore.training.options import Options

OUTCOME = {"outcome": "group", "positive": ["case"], "negative": ["control"]}
OUTCOME_ARGUMENTS = ("--outcome", "group", "--positive", "case", "--negative", "control")


def simulate(samples=60, analytes=8, planted=3, effect=1.2, seed=0, **extra):
    """Columns by name. Every second sample is a case, and is high in the first `planted`."""
    random = np.random.default_rng(seed)
    is_case = np.arange(samples) % 2 == 0
    logs = random.normal(size=(samples, analytes))
    logs[is_case, :planted] += effect
    return {
        "sample_id": [f"S{row:03d}" for row in range(samples)],
        "group": np.where(is_case, "case", "control"),
        **{f"m{column:02d}": 1000 * np.exp(0.4 * logs[:, column]) for column in range(analytes)},
        **extra,
    }


def as_csv(columns):
    text = io.StringIO()
    csv.writer(text).writerows([columns, *zip(*columns.values(), strict=True)])
    return text.getvalue().encode()


def as_panel(columns):
    return read_files([("cohort.csv", as_csv(columns))])


def options_for(recipe="eml", **changes):
    return Options(recipe=recipe, **OUTCOME | changes)
