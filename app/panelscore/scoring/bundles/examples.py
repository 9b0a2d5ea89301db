"""Simulated samples that a model accepts. They come from its quantiles, never from a subject."""

import numpy as np

from panelscore.basics import Floats
from panelscore.panels.analytes import Analyte
from panelscore.scoring.bundles.manifest import Manifest

_MOST_REDRAWS = 200


def simulate(manifest: Manifest, count: int, seed: int = 0) -> Floats:
    """Return simulated values, as samples x analytes."""
    values = _drawn(manifest, count, seed)
    # A formula such as ln(a - b) has no score for some values that are each possible.
    for attempt in range(0 if manifest.reference else _MOST_REDRAWS):
        if not len(rows := np.flatnonzero(~np.isfinite(manifest.predictor.score(values)))):
            break
        values[rows] = _drawn(manifest, len(rows), seed + 1000 + attempt)
    return values


def _drawn(manifest: Manifest, count: int, seed: int) -> Floats:
    random = np.random.default_rng(seed)
    values = np.empty((count, len(manifest.analytes)))
    ranks = _joint_ranks(manifest, count, seed)
    for column, analyte in enumerate(manifest.analytes):
        if analyte.answers:
            values[:, column] = random.choice([answer.code for answer in analyte.answers], count)
            continue
        reference = manifest.reference
        knots = reference.quantiles[:, column] if reference else _formula_span(manifest, column)
        rank = ranks[column] if column in ranks else random.random(count)
        drawn = np.interp(rank, np.linspace(0, 1, len(knots)), knots)
        # As many decimals as an instrument would print.
        decimals = 4 - int(np.log10(np.abs(knots[knots != 0]).min(initial=1e4)))
        decimals = 1 if analyte.is_clinical and decimals < 4 else decimals
        values[:, column] = drawn.round(0 if analyte.is_whole else decimals)
    return values


def _joint_ranks(manifest: Manifest, count: int, seed: int) -> dict[int, Floats]:
    """Return ranks from 0 to 1, by column, that go together as the training abundances did.

    Drawn one by one, values that rise and fall together in real samples would look like slips.
    """
    if not (manifest.reference and (profile := manifest.reference.profile)):
        return {}
    random = np.random.default_rng([seed, 1])
    # The last factor stands for dilution. It is left out, so that no example looks diluted.
    loadings = np.column_stack([profile.loadings[:, :-1], np.sqrt(profile.noise)])
    drawn = random.normal(size=(count, loadings.shape[1] - 1)) @ loadings[:, :-1].T
    drawn += random.normal(size=drawn.shape) * loadings[:, -1]
    ranks = 0.5 + 0.5 * np.tanh(0.7 * drawn / np.linalg.norm(loadings, axis=1))
    return dict(zip(profile.columns.tolist(), ranks.T, strict=True))


def _formula_span(manifest: Manifest, column: int) -> Floats:
    """Return the span of a formula's worked examples, or else of the declared limits."""
    if manifest.typical_values is None:
        return _declared_span(manifest.analytes[column])
    return np.sort(manifest.typical_values[:, column])


def _declared_span(analyte: Analyte) -> Floats:
    """Return the middle 80% of the declared limits, or a span clear of zero if there are none."""
    low, high = analyte.minimum, analyte.maximum
    if low is None:
        low = 0.0 if high is None or high > 0 else high - 10
    if high is None:
        high = low + 10
    return low + np.array([0.1, 0.9]) * (high - low)
