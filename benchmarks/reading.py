"""Reading files and JSON: python -m benchmarks.reading [--quick]"""

import gc
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import orjson
import pandas as pd

from panelscore.panels.json_forms import read_json
from panelscore.panels.readers import read_files
from panelscore.resources import MODELS
from panelscore.scoring.bundle import load
from panelscore.scoring.examples import simulate
from tests.support import exports

QUICK = "--quick" in sys.argv
ROUNDS = 1 if QUICK else 5


def seconds(function, calls=1):
    """The median over the rounds, after one to warm up."""
    times = []
    for _ in range(ROUNDS + 1):
        gc.collect()
        start = time.perf_counter()
        for _ in range(calls):
            function()
        times.append((time.perf_counter() - start) / calls)
    return float(np.median(times[1:]))


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |")
    print()


def command_line(model, folder):
    names = [analyte.name for analyte in model.manifest.analytes]
    for count in (1, 10_000 if QUICK else 100_000):
        values = simulate(model.manifest, count, seed=1)
        ids = pd.Index([f"S{number:06}" for number in range(count)], name="sample_id")
        path = folder / "samples.csv"
        pd.DataFrame(values, ids, names).to_csv(path, float_format="%.8g")
        command = [sys.executable, "-m", "panelscore", "score", str(MODELS / "crc-eml"), str(path)]
        ours = seconds(partial(subprocess.run, command, check=True, capture_output=True))
        parsing = seconds(partial(pd.read_csv, path))
        evaluating = seconds(partial(model.manifest.predictor.score, values))
        ratio = f"{ours / (parsing + evaluating):.2f}" if count > 1 else ""
        yield f"{count:,}", f"{ours:.2f}", f"{parsing:.3f}", f"{evaluating:.3f}", ratio


def panel(count, width=100):
    values = np.random.default_rng(0).lognormal(8, 2, (count, width)).round(2) + 1
    ids = [f"S{number}" for number in range(count)]
    return ids, [f"Metabolite {number}" for number in range(width)], values.tolist()


def growth():
    writers = {
        layout.__name__: lambda *parts, layout=layout: exports.as_text(layout(*parts), "\t")
        for layout in (*exports.PLAIN, *exports.VENDORS)
    }
    writers["xlsx"] = lambda *parts: exports.as_workbook(Data=exports.in_rows(*parts))
    count = 50 if QUICK else 500
    for name, write in writers.items():
        files = [write(*panel(size)) for size in (count, 10 * count)]
        small, large = (seconds(partial(read_files, [(name, data)])) for data in files)
        size = f"{len(files[1]) / 1e6:.1f}"
        yield name, size, f"{1000 * small:.0f}", f"{1000 * large:.0f}", f"{large / small:.1f}"


def json_forms():
    for count in (1, 96):
        ids, names, rows = panel(count, 113)
        samples = [
            {"id": sample, "values": dict(zip(names, row, strict=True))}
            for sample, row in zip(ids, rows, strict=True)
        ]
        forms = {"analytes": names, "sample_ids": ids, "rows": rows}, {"samples": samples}
        times = [seconds(partial(read_json, orjson.dumps(form)), calls=200) for form in forms]
        yield str(count), *(f"{1000 * each:.3f}" for each in times)


def main():
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            ["Samples", "`panelscore score` (s)", "`read_csv` (s)", "Evaluator (s)", "Ratio"],
            list(command_line(load(MODELS / "crc-eml"), Path(folder))),
        )
    print_table(["Layout", "MB at 10x", "1x (ms)", "10x (ms)", "Growth"], list(growth()))
    print_table(["Samples of 113", "JSON rows (ms)", "JSON samples (ms)"], list(json_forms()))


if __name__ == "__main__":
    main()
