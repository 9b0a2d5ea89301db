from mlserver import MLModel
from mlserver.codecs import NumpyCodec
from mlserver.types import InferenceResponse

from benchmarks.serving.peers.evaluators import onnx_scorer


class Runtime(MLModel):
    async def load(self):
        self._score = onnx_scorer(self.settings.parameters.uri)
        return True

    async def predict(self, payload):
        scores = self._score(NumpyCodec.decode_input(payload.inputs[0]))
        output = NumpyCodec.encode_output("score", scores)
        return InferenceResponse(model_name=self.name, outputs=[output])
