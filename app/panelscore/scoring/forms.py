"""The few shapes that a fitted member is frozen into. Each maps features to one number a sample."""

from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from panelscore.basics import Floats, Ints, Record
from panelscore.scoring.arrays import FloatArray, IntArray, require, require_indices, require_shape

MOST_TREE_DEPTH = 128


class Linear(Record):
    kind: Literal["linear"] = "linear"
    weights: FloatArray
    intercept: float = 0.0

    def check(self, width: int) -> None:
        require_shape((width,), weights=self.weights)

    def evaluate(self, features: Floats) -> Floats:
        return features @ self.weights + self.intercept


class Gaussian(Record):
    """Naive Bayes log odds. Row 0 describes the controls and row 1 the cases."""

    kind: Literal["gaussian"] = "gaussian"
    means: FloatArray
    variances: FloatArray
    prior_log_odds: float = 0.0

    def check(self, width: int) -> None:
        require_shape((2, width), means=self.means, variances=self.variances)
        require((self.variances > 0).all(), "variances must be positive")

    @cached_property
    def _quadratic(self) -> tuple[Floats, Floats, float]:
        side = np.array([0.5, -0.5])
        constant = side @ (self.means**2 / self.variances + np.log(self.variances)).sum(axis=1)
        return side @ (1 / self.variances), -2 * side @ (self.means / self.variances), constant

    def evaluate(self, features: Floats) -> Floats:
        square, linear, constant = self._quadratic
        return (features * features) @ square + features @ linear + (constant + self.prior_log_odds)


class Trees(Record):
    """The sum of one leaf from each tree, so a forest's leaves come divided by its size.

    All trees share the node arrays. A leaf has -1 for both children. A sample goes left when its
    feature, as float32, is at most the threshold.
    """

    kind: Literal["trees"] = "trees"
    roots: IntArray
    feature: IntArray
    threshold: FloatArray
    left: IntArray
    right: IntArray
    value: FloatArray
    intercept: float = 0.0

    def check(self, width: int) -> None:
        count = self.value.size
        nodes = ("feature", "threshold", "left", "right", "value")
        require_shape((count,), **{name: getattr(self, name) for name in nodes})
        splits = np.flatnonzero(self.left != -1)
        require_indices("split features", self.feature[splits], width)
        reached = np.concatenate([self.roots, self.left[splits], self.right[splits]])
        require(np.array_equal(np.sort(reached), np.arange(count)), "nodes must form trees")
        require(self._depths.max(initial=0) < MOST_TREE_DEPTH, "a tree is too deep")

    @cached_property
    def _depths(self) -> Ints:
        depths = np.zeros(len(self.roots), np.int64)
        nodes, trees = self.roots, np.arange(len(self.roots))
        for depth in range(1, MOST_TREE_DEPTH + 1):
            splits = self.left[nodes] != -1
            if not splits.any():
                break
            nodes, trees = nodes[splits], np.tile(trees[splits], 2)
            nodes = np.concatenate([self.left[nodes], self.right[nodes]])
            depths[trees] = depth
        return depths

    @cached_property
    def _walk(self) -> tuple[NDArray[Any], ...]:
        is_leaf = self.left == -1
        children = np.where(is_leaf, np.arange(len(is_leaf)), [self.left, self.right]).T
        return (
            self.roots.astype(np.uint32),
            self._depths.astype(np.uint32),
            np.where(is_leaf, 0, self.feature).astype(np.uint32),
            self.threshold,
            np.ascontiguousarray(children, dtype=np.uint32),
            self.value,
        )

    def evaluate(self, features: Floats) -> Floats:
        from panelscore.scoring.kernels import sum_trees  # numba is slow to import

        return sum_trees(np.ascontiguousarray(features, np.float32), *self._walk) + self.intercept


class Layer(Record):
    weights: FloatArray  # inputs x units
    biases: FloatArray
    activation: Literal["relu", "tanh", "cos"]

    def evaluate(self, inputs: Floats) -> Floats:
        units = inputs @ self.weights
        if self.activation == "cos":
            from panelscore.scoring.kernels import shifted_cosine

            shifted_cosine(units, self.biases)
            return units
        units += self.biases
        if self.activation == "relu":
            return np.maximum(units, 0.0, out=units)
        return np.tanh(units, out=units)


class Network(Record):
    """Hidden layers under a linear output. With cosine units it stands for an RBF kernel."""

    kind: Literal["network"] = "network"
    hidden: tuple[Layer, ...]
    output: Linear

    def check(self, width: int) -> None:
        for layer in self.hidden:
            require_shape((layer.biases.size,), biases=layer.biases)
            require_shape((width, layer.biases.size), weights=layer.weights)
            width = layer.biases.size
        self.output.check(width)

    def evaluate(self, features: Floats) -> Floats:
        for layer in self.hidden:
            features = layer.evaluate(features)
        return self.output.evaluate(features)


Form = Annotated[Linear | Gaussian | Trees | Network, Field(discriminator="kind")]
