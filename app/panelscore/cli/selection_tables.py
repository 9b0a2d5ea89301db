"""How `lasso`, `plsda` and `svm` chose their panels, in the terminal."""

from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import Any

import numpy as np

from panelscore.cli.tables import number, p_value, table, with_interval
from panelscore.training.study import Study

Details = Mapping[str, Any]

MOST_ANALYTES = 40
MOST_ROUNDS = 8
MOST_CORRELATIONS = 5
_METRICS = {"accuracy": "accuracy", "auc": "AUC"}


def show_selection(study: Study) -> None:
    details = study.details
    _panel(study)
    table(
        f"AUC against panel size, within the cohort; ranked by {details.get('ranker')}",
        ["Analytes", "AUC", "Sensitivity", "Specificity"],
        [
            [
                _size(point["size"], details["size"]),
                with_interval(point["auc"], point["auc_interval"]),
                *(number(point[key], 2) for key in ("sensitivity", "specificity")),
            ]
            for point in details.get("size_curve", ())
        ],
    )
    table(
        "Other tests, as stated",
        ["Test", "Sensitivity", "Specificity"],
        [
            [name, *(number(share, 2) for share in test.values())]
            for name, test in details.get("other_tests", {}).items()
        ],
    )
    if "elimination" in details:
        _rounds(details["elimination"])
    if "opls" in details:
        _cross_check(details["opls"])
    if "true_and_permuted" in details:
        _monte_carlo(details)
        _pairs(details["pairs"])
        for found in details["block_correlations"]:
            _correlations(found)


def _panel(study: Study) -> None:
    lines = study.details["panel"]
    differences = {one.analyte: one for one in study.exploration.volcano}

    def row(name: str, weight: float) -> list[object]:
        one = differences.get(name)
        figures = [number(one.fold_change, 2), p_value(one.mann_whitney_p)] if one else ["", ""]
        return [name, f"{weight:+.3f}", *figures, study.chosen_in_folds.get(name, 0)]

    part = f", the heaviest {MOST_ANALYTES} of {len(lines)}" if len(lines) > MOST_ANALYTES else ""
    table(
        f"The panel{part}",
        ["Analyte", "Weight per SD", "Fold change", "Mann-Whitney p", "Outer folds that chose it"],
        [row(line["analyte"], line["weight"]) for line in lines[:MOST_ANALYTES]],
    )


def _size(size: int, chosen: int) -> str:
    return f"{size} (chosen)" if size == chosen else str(size)


def _rounds(path: Details) -> None:
    merits = dict(zip(path["sizes"], path["merits"], strict=True))
    sizes = np.array(path["sizes"])
    spaced = {int(sizes[sizes >= aim][-1]) for aim in np.geomspace(1, sizes[0], MOST_ROUNDS)}
    shown = sorted(spaced | {path["size"]}, reverse=True)
    table(
        "Elimination, apparent",
        ["Analytes", *(_size(size, path["size"]) for size in shown)],
        [[_METRICS[path["metric"]], *(number(merits[size], 2) for size in shown)]],
    )


def _cross_check(opls: Details) -> None:
    figures = ("accuracy", "sensitivity", "specificity", "q2")
    table(
        f"OPLS-DA on the chosen panel, apparent; permutation p {p_value(opls['permutation']['p'])}",
        ["Cross-validation", *map(str.capitalize, figures)],
        [
            [line["scheme"], *(number(line[figure], 2) for figure in figures)]
            for line in opls["cross_validation"]
        ],
    )


def _monte_carlo(details: Details) -> None:
    rows = list(_block_rows("", details))
    for pair in details["pairs"]:
        if "skipped" not in pair:
            rows += _block_rows(f"{pair['case']} against {pair['control']}, ", pair)
    table(
        f"Random 70/30 splits, apparent {_METRICS[details['true_and_permuted']['metric']]}",
        ["", "Analytes", "With all", "Selected", "With those", "Labels permuted"],
        rows,
    )


def _block_rows(prefix: str, details: Details) -> Iterator[list[object]]:
    blocks = details["blocks_alone"]
    for name, one in {**blocks, "all blocks" if blocks else "all analytes": details}.items():
        everything = one.get("before_elimination")
        true, permuted = (one["true_and_permuted"][key] for key in ("true", "permuted"))
        yield [
            prefix + name,
            everything["analytes"] if everything else "",
            f"{everything['mean']:.2f} ±{everything['sd']:.2f}" if everything else "",
            sum(not line["is_clinical"] for line in one["panel"]),
            f"{fmean(true):.2f} ±{np.std(true, ddof=1):.2f}",
            number(fmean(permuted), 2),
        ]


def _pairs(pairs: list[Details]) -> None:
    def figures(pair: Details) -> list[str]:
        if "skipped" in pair:
            return [pair["skipped"], "", ""]
        found = pair["performance"]
        rates = (number(found[key], 2) for key in ("sensitivity", "specificity"))
        return [with_interval(found["auc"], found["auc_interval"], 2), *rates]

    table(
        "A model of its own for each pair of outcomes, nested",
        ["", "AUC", "Sensitivity", "Specificity"],
        [[f"{pair['case']} against {pair['control']}", *figures(pair)] for pair in pairs],
    )


def _correlations(found: Details) -> None:
    matrix = np.array(found["matrix"])
    strongest = np.argsort(-np.abs(matrix), axis=None, kind="stable")[:MOST_CORRELATIONS]
    table(
        "The closest correlations between blocks",
        [*found["blocks"], "r"],
        [
            [found["rows"][row], found["columns"][column], number(matrix[row, column], 2)]
            for row, column in zip(*np.unravel_index(strongest, matrix.shape), strict=True)
        ],
    )
