"""The ensemble as the peers run it, in ONNX Runtime and in scikit-learn."""

import numpy as np
import onnxruntime
from scipy.special import expit


def onnx_scorer(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # further threads spin on the cores that the server needs
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda rows: session.run(None, {"values": np.asarray(rows, np.float32)})[0]


class Vote:
    def __init__(self, scaler, members, weights):
        self.scaler, self.members, self.weights = scaler, members, weights

    def predict(self, rows):
        features = self.scaler.transform(np.log(rows))
        probabilities = np.column_stack([_probability(each, features) for each in self.members])
        return (2 * probabilities - 1) @ self.weights


def _probability(member, features):
    if hasattr(member, "predict_proba"):
        return member.predict_proba(features)[:, 1]
    return expit(getattr(member, "decision_function", member.predict)(features))
