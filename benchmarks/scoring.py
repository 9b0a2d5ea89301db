"""The frozen evaluator against ONNX Runtime on `crc-eml`: python -m benchmarks.scoring"""

import statistics
import time
import timeit

import numpy as np
import onnxruntime

from benchmarks.onnx_peer import to_onnx
from panelscore.panels.panel import Column, Panel
from panelscore.resources import MODELS
from panelscore.scoring.bundle import load
from panelscore.scoring.examples import simulate
from panelscore.scoring.score import score

ROUNDS = 7
# Calls a round, and different inputs among them, so that no branch predictor learns the trees.
SIZES = {1: (2000, 500), 96: (200, 50), 100_000: (1, 1)}


def session_with(graph, threads):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def milliseconds(contenders, calls):
    """Each contender's median time a call, over rounds in which they take turns."""
    times = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, (function, inputs) in contenders.items():
            time.sleep(0.2)  # lets the previous contender's threads stop spinning
            queue = iter(inputs * (calls // len(inputs)))
            seconds = timeit.timeit(lambda: function(next(queue)), number=calls)  # noqa: B023
            times[name].append(1000 * seconds / calls)
    return {name: statistics.median(each) for name, each in times.items()}


def main():
    model = load(MODELS / "crc-eml")
    manifest = model.manifest
    columns = tuple(Column(analyte.name) for analyte in manifest.analytes)
    one, every = (session_with(to_onnx(manifest), threads) for threads in (1, 0))
    print("| Samples | Evaluator | ONNX Runtime | Ratio | With matching and guards | Difference |")
    print("|---|---|---|---|---|---|")
    for size, (calls, variety) in SIZES.items():
        batches = [simulate(manifest, size, seed) for seed in range(variety)]
        feeds = [{"values": batch.astype(np.float32)} for batch in batches]
        ids, marks = [f"S{row}" for row in range(size)], np.zeros(batches[0].shape, np.uint8)
        panels = [Panel(ids, columns, batch, marks) for batch in batches]
        gaps = np.abs(one.run(None, feeds[0])[0][:, 0] - manifest.predictor.score(batches[0]))
        contenders = {
            "ours": (manifest.predictor.score, batches),
            "one thread": (lambda feed: one.run(None, feed), feeds),
            "every core": (lambda feed: every.run(None, feed), feeds),
            "guarded": (lambda panel: score(panel, model), panels),
        }
        took = milliseconds(contenders, calls)
        peer = min(took["one thread"], took["every core"])
        print(
            f"| {size:,} | {took['ours']:.3g} ms | {peer:.3g} ms | {peer / took['ours']:.1f}x "
            f"| {took['guarded']:.3g} ms | {np.median(gaps):.0e} |"
        )


if __name__ == "__main__":
    main()
