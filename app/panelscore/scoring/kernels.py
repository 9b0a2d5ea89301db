"""Compiled inner loops. They check no bounds: the forms validate what they pass."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from panelscore.basics import Floats

Indices = NDArray[np.uint32]

# Taylor series of the cosine in x², highest power first. Its error is under 1e-14 within ±π.
_COSINE_SERIES = tuple((-1) ** k / math.factorial(2 * k) for k in range(12, -1, -1))


@njit(cache=True, nogil=True)
def sum_trees(
    features: NDArray[np.float32],
    roots: Indices,
    depths: Indices,
    feature: Indices,
    threshold: Floats,
    children: Indices,
    value: Floats,
) -> Floats:
    """Each sample's sum of leaves. A leaf is its own child, so the walk needs no branch."""
    count = len(features)
    totals = np.zeros(count)
    nodes = np.empty(count, np.uint32)
    for tree in range(len(roots)):
        nodes[:] = roots[tree]
        for _ in range(depths[tree]):
            for row in range(count):
                node = nodes[row]
                goes_right = features[row, feature[node]] > threshold[node]
                nodes[row] = children[node, np.uint32(goes_right)]
        for row in range(count):
            totals[row] += value[nodes[row]]
    return totals


@njit(cache=True, nogil=True, fastmath={"contract"})
def shifted_cosine(angles: Floats, phases: Floats) -> None:
    """cos(angles + phases) in place. NumPy's float64 cosine is not vectorised."""
    for row in range(angles.shape[0]):
        for unit in range(angles.shape[1]):
            angle = angles[row, unit] + phases[unit]
            angle -= 2 * math.pi * np.rint(angle * (0.5 / math.pi))
            square = angle * angle
            total = 0.0
            for coefficient in _COSINE_SERIES:
                total = total * square + coefficient
            angles[row, unit] = total
