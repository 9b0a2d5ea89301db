"""The prognostic recipe on real markers with real, shuffled and planted outcomes.

    python benchmarks/prognostic_honesty.py [--quick] [--cohorts FOLDER]

With shuffled outcomes the nested concordance must average 0.45-0.55. A planted outcome depends on
three markers chosen at random, with a hazard ratio of 1.65 a quartile, either way.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from panelscore.panels.readers import read_files
from panelscore.training.options import Options
from panelscore.training.train import train

LIVER_FINDINGS = (
    "Gender HBsAg Cirrhosis ALT AST AFP Tumorsize Tumordifferentiation Vascularinvasion "
    "Tumormultiplicity Capsulation BCLC RFS Recurrence"
)
COHORTS = {
    "crc_survival_proteins.csv": Options(
        recipe="prognostic",
        time="os_days",
        event="os_event",
        covariates=["age", "stage"],
        ignore=["sex", "t_stage", "n_stage", "m_stage"],
    ),
    "liver_survival_ihc.csv": Options(
        recipe="prognostic",
        time="OS",
        event="Death",
        covariates=["Age", "TNM"],
        ignore=LIVER_FINDINGS.split(),
    ),
}


def with_outcome(panel, options, time, event):
    outcome = [panel.names.index(name) for name in (options.time, options.event)]
    values, marks = panel.values.copy(), panel.marks.copy()
    values[:, outcome] = np.column_stack([time, event])
    marks[:, outcome] = np.isnan(values[:, outcome])
    texts = {column: cells for column, cells in panel.texts.items() if column not in outcome}
    return replace(panel, values=values, marks=marks, texts=texts)


def shuffled(panel, options, seed):
    rows = np.random.default_rng(seed).permutation(len(panel))
    outcome = [
        panel.values[rows, panel.names.index(name)] for name in (options.time, options.event)
    ]
    return train(with_outcome(panel, options, *outcome), options.updated({"seed": seed}))[1]


def planted(panel, options, markers, seed):
    """How many planted markers pass the screen, how many the signature holds, and its size."""
    random = np.random.default_rng(seed)
    chosen = random.choice(markers, 3, replace=False).tolist()
    values = panel.values[:, [panel.names.index(name) for name in chosen]]
    quartiles = (values[:, :, None] > np.nanquantile(values, [0.25, 0.5, 0.75], axis=0).T).sum(2)
    risk = np.where(np.isnan(values), 0, quartiles - 1.5) @ [0.5, -0.5, 0.5]
    death, last_seen = random.exponential(50 / np.exp(risk)), random.uniform(10, 100, len(panel))
    outcome = with_outcome(panel, options, np.minimum(death, last_seen), death <= last_seen)
    study = train(outcome, options)[1]
    screened = [each.term.name for each in study.screen if not each.left_out]
    return *(len(set(chosen) & set(each)) for each in (screened, study.analytes)), len(
        study.analytes
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="two seeds in place of ten")
    parser.add_argument("--cohorts", type=Path, default=Path("../shared/data/cohorts"))
    arguments = parser.parse_args()
    seeds = range(2 if arguments.quick else 10)
    print("| Cohort | Outcome | Nested concordance | Apparent |\n|---|---|---|---|")
    recovered = []
    for name, options in COHORTS.items():
        panel = read_files([(name, (arguments.cohorts / name).read_bytes())])
        real = train(panel, options)[1]
        low, high = real.performance.concordance_interval
        print(
            f"| `{name}` | real | {real.performance.concordance:.3f} (95%: {low:.3f}-{high:.3f}) "
            f"| {real.apparent.concordance:.3f} |"
        )
        studies = [shuffled(panel, options, seed) for seed in seeds]
        nested = [study.performance.concordance for study in studies]
        print(
            f"| `{name}` | shuffled, mean of {len(seeds)} seeds | {np.mean(nested):.3f} (range: "
            f"{min(nested):.3f}-{max(nested):.3f}) "
            f"| {np.mean([study.apparent.concordance for study in studies]):.3f} |"
        )
        markers = [each.term.name for each in real.screen if each.n >= real.performance.n]
        passed, hits, sizes = np.transpose(
            [planted(panel, options, markers, seed) for seed in seeds]
        )
        recovered.append(
            f"`{name}`: of {3 * len(seeds)} planted markers, {passed.sum()} passed the screen and "
            f"{hits.sum()} were chosen, in signatures of {sizes.min()} to {sizes.max()} markers."
        )
    print("", *recovered, sep="\n")


if __name__ == "__main__":
    main()
