"""Westgard's multirule (Clin Chem 1981;27:493) on one control's series of z-scores."""

import numpy as np

from panelscore.basics import Bools, Floats

WARNING = "1-2s"
MEANINGS = {
    WARNING: "one value beyond 2 SD (a warning only)",
    "1-3s": "one value beyond 3 SD",
    "2-2s": "two in a row beyond 2 SD on one side",
    "R-4s": "two in one run beyond 2 SD on opposite sides",
    "4-1s": "four in a row beyond 1 SD on one side",
    "10x": "ten in a row on one side of the mean",
}


def broken_rules(z: Floats, runs: Floats) -> dict[str, Bools]:
    """For each rule, the values that complete a breach. `runs` numbers each value's run."""
    same_run_before = np.tril(runs[:, None] == runs[None, :], -1)
    high, low = z > 2, z < -2
    return {
        WARNING: high | low,
        "1-3s": np.abs(z) > 3,
        "2-2s": _in_a_row(z, 2, beyond=2),
        "R-4s": (high & (same_run_before @ low)) | (low & (same_run_before @ high)),
        "4-1s": _in_a_row(z, 4, beyond=1),
        "10x": _in_a_row(z, 10, beyond=0),
    }


def _in_a_row(z: Floats, count: int, beyond: float) -> Bools:
    sides = np.sign(z) * (np.abs(z) > beyond)
    return np.abs(np.convolve(sides, np.ones(count))[: len(z)]) == count
