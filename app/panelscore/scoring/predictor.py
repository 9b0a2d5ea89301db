"""The frozen evaluator: matched values in, one score a sample out."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field

from panelscore.basics import Bools, Floats, Record
from panelscore.panels.panel import Marks
from panelscore.scoring.arrays import IntArray, require, require_indices
from panelscore.scoring.forms import Form
from panelscore.scoring.preprocessing import Filling, View

# Rows evaluated at once, so that their features stay in the processor's cache.
CHUNK_ROWS = 512


class Member(Record):
    name: str
    form: Form
    link: Literal["identity", "logistic"] = "identity"
    weight: float = 1.0
    view: int = 0
    features: IntArray | None = None  # its own part of the view's features

    def evaluate(self, views: list[Floats]) -> Floats:
        features = views[self.view]
        return self.form.evaluate(features if self.features is None else features[:, self.features])


class Predictor(Record):
    """Preprocessing and members.

    The score is the sum of the members' terms. A term is the member's weight times its output
    (`sum`) or, where the output is a probability p, times 2p - 1 (`vote`).
    """

    filling: Filling | None = None  # without one, a sample needs every value
    views: tuple[View, ...] = Field(min_length=1)
    members: tuple[Member, ...] = Field(min_length=1)
    combine: Literal["sum", "vote"] = "sum"

    def check(self, width: int) -> None:
        """Raise ValueError unless every shape and index fits `width` analytes."""
        if self.filling:
            self.filling.check(width)
        for view in self.views:
            view.check(width)
        for member in self.members:
            require(member.view in range(len(self.views)), f"{member.name} names no view")
            feature_count = len(self.views[member.view].columns)
            if member.features is not None:
                require_indices(f"{member.name}'s features", member.features, feature_count)
                feature_count = len(member.features)
            member.form.check(feature_count)

    @cached_property
    def _weights(self) -> Floats:
        return np.array([member.weight for member in self.members])

    @cached_property
    def _is_logistic(self) -> Bools:
        return np.array([member.link == "logistic" for member in self.members])

    def fill(self, values: Floats, marks: Marks) -> Floats:
        return self.filling.apply(values, marks) if self.filling else values

    def outputs(self, filled: Floats) -> Floats:
        """Samples x members."""
        views = [view.apply(filled) for view in self.views]
        raw = np.array([member.evaluate(views) for member in self.members]).T
        return np.where(self._is_logistic, 0.5 + 0.5 * np.tanh(0.5 * raw), raw)

    def terms(self, filled: Floats) -> Floats:
        """Samples x members: each member's part of the score."""
        outputs = self.outputs(filled)
        if self.combine == "vote":
            outputs = np.minimum(np.maximum(2 * outputs - 1, -1.0), 1.0)
        return outputs * self._weights

    def score(self, filled: Floats) -> Floats:
        if len(filled) <= CHUNK_ROWS:
            return self._score_chunk(filled)
        from threadpoolctl import threadpool_limits

        chunks = (filled[start : start + CHUNK_ROWS] for start in range(0, len(filled), CHUNK_ROWS))
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(os.cpu_count()) as threads:
            return np.concatenate(list(threads.map(self._score_chunk, chunks)))

    def predict(self, values: Floats, marks: Marks) -> Floats:
        return self.score(self.fill(values, marks))

    def _score_chunk(self, filled: Floats) -> Floats:
        # A value outside a transform's domain gives a score that is not finite; callers check.
        with np.errstate(all="ignore"):
            return self.terms(filled).sum(axis=1)
