import bentoml

from benchmarks.serving.peers.evaluators import onnx_scorer


@bentoml.service(workers=2, metrics={"enabled": False}, logging={"access": {"enabled": False}})
class Ensemble:
    def __init__(self):
        self._score = onnx_scorer("model.onnx")

    @bentoml.api
    async def predict(self, rows: list[list[float]]) -> list[float]:
        return self._score(rows)[:, 0].tolist()
