"""A screening study or validation, in the terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from panelscore.cli.tables import number, p_value, say, table, with_interval
from panelscore.errors import listed
from panelscore.statistics.calibration import Reliability
from panelscore.statistics.classification import Estimate
from panelscore.statistics.univariate import Spread
from panelscore.training.performance import Performance
from panelscore.training.study import Exploration, Part, Study
from panelscore.training.validate import Validation

MOST_ROWS = 10
_FIGURES = {
    "Sensitivity": "sensitivity",
    "Specificity": "specificity",
    "Accuracy": "accuracy",
    "Positive predictive value": "positive_predictive_value",
    "Negative predictive value": "negative_predictive_value",
    "Positive likelihood ratio": "positive_likelihood_ratio",
    "Negative likelihood ratio": "negative_likelihood_ratio",
}


def show_study(study: Study) -> None:
    say(_counts(study.performance))
    say(f"Used {len(study.analytes)} columns: {listed(study.analytes, 150)}")
    by_reason = defaultdict(list)
    for name, reason in study.dropped.items():
        by_reason[reason.partition(" with ")[0]].append(name)
    for reason, names in by_reason.items():
        say(f"Dropped ({reason}): {listed(names, 30)}")
    _exploration(study.exploration)
    if "panel" in study.details:
        from panelscore.cli.selection_tables import show_selection

        show_selection(study)
    _members(study)
    _parts("Each block alone, nested", study.blocks, "All blocks", study.performance)
    _parts("Pairs of outcomes, nested", study.outcome_pairs)
    for use, result in study.left_out.items():
        _parts(f"Each {use} left out", result.groups, "Pooled", result.performance)
    columns = {"Nested": study.performance, "Holdout": study.holdout, "Apparent": study.apparent}
    _side_by_side({name: figures for name, figures in columns.items() if figures})
    say("")
    say("Quote the nested figures. The apparent ones come from the rows that shaped the model.")
    say(f"Threshold: {study.threshold.value:.4g}, {study.threshold.policy}.")
    if test := study.permutations:
        say(
            f"Permutation test: p = {test.p:.3g}. On {len(test.aucs)} shuffled outcomes the nested "
            f"AUC averaged {sum(test.aucs) / len(test.aucs):.3f} and reached {max(test.aucs):.3f}."
        )


def show_validation(validation: Validation) -> None:
    model, unscored = validation.model, validation.unscored
    say(f"{model['name']} {model['version']}, threshold {number(validation.threshold)}")
    say(f"Scored {_counts(validation.performance)}")
    reasons = ", ".join(f"{count} {code}" for code, count in unscored.reasons.items())
    say(f"Unscored: {unscored.n}" + (f" ({unscored.cases} cases): {reasons}" if reasons else ""))
    for use, groups in validation.groups.items():
        if use != "outcome" or len(groups) > 2:
            _parts(f"By {use}", [Part(name=name, performance=one) for name, one in groups.items()])
    if validation.reliability:
        _calibration(validation.reliability)
    _side_by_side({"This cohort": validation.performance})


def _members(study: Study) -> None:
    described = study.details.get("members", ())
    table(
        "What each member leans on",
        ["Member", "Vote weight", "Relevant", "Foremost"],
        [
            [one["name"], number(one["accuracy"], 2), len(relevant), next(iter(relevant), "")]
            for one in described
            for relevant in [one["relevant"]]
        ],
    )
    shared = Counter(name for one in described for name in one["relevant"])
    table("Relevant to most members", ["Analyte", "Members"], shared.most_common(MOST_ROWS))
    _parts("Members, nested", study.members, "Ensemble", study.performance)
    table(
        "Members' calls, nested, with standard errors",
        ["", "Accuracy", "PPV", "NPV", "LR+", "LR-"],
        [
            [
                part.name,
                *(
                    _with_error(getattr(part.performance.calls, field))
                    for field in list(_FIGURES.values())[2:]
                ),
            ]
            for part in study.members
        ],
    )


def _with_error(estimate: Estimate | None) -> str:
    return f"{estimate.value:.2f} ±{estimate.standard_error:.2f}" if estimate else number(None)


def _counts(figures: Performance) -> str:
    return (
        f"{figures.n} samples from {figures.subjects} subjects: {figures.cases} cases and "
        f"{figures.controls} controls."
    )


def _side_by_side(columns: Mapping[str, Performance]) -> None:
    def shown(estimate: Estimate | None) -> str:
        return with_interval(estimate.value, estimate.interval) if estimate else number(None)

    rows = [["AUC", *(with_interval(one.auc, one.auc_interval) for one in columns.values())]]
    rows += [
        [label, *(shown(getattr(one.calls, field)) for one in columns.values())]
        for label, field in _FIGURES.items()
    ]
    title = "Performance with 95% intervals; predictive values at this cohort's share of cases"
    table(title, ["", *columns], rows)


def _parts(
    title: str, parts: Sequence[Part], whole: str = "", together: Performance | None = None
) -> None:
    def row(name: str, figures: Performance, p: float | None) -> list[object]:
        area = with_interval(figures.auc, figures.auc_interval, 2)
        rates = map(_with_error, (figures.calls.sensitivity, figures.calls.specificity))
        return [name, area, *rates, p_value(p) if compared else figures.n]

    compared = any(part.p is not None for part in parts)
    rows = [row(part.name, part.performance, part.p) for part in parts]
    if rows and together:
        rows.append(row(whole, together, None))
    header = ["", "AUC", "Sensitivity", "Specificity", "p" if compared else "Samples"]
    table(title + (f"; p is DeLong's, against: {whole.lower()}" if compared else ""), header, rows)


def _calibration(found: Reliability) -> None:
    table(
        f"Calibration: slope {found.slope:.2f} (ideally 1), Brier score {found.brier:.3f}",
        ["Predicted", "Observed", "Samples"],
        [
            [number(point.predicted, 2), with_interval(point.observed, point.interval, 2), point.n]
            for point in found.bins
        ],
    )


def _exploration(found: Exploration) -> None:
    table("The cohort", ["", "Cases", "Controls", "p"], _cohort_rows(found))
    strongest = sorted(found.volcano, key=lambda one: 1 if one.t_test_p is None else one.t_test_p)
    table(
        "Analytes that differ most",
        ["Analyte", "Fold change", "p", "FDR"],
        [
            [
                one.analyte,
                number(one.fold_change, 2),
                p_value(one.t_test_p),
                p_value(one.t_test_fdr),
            ]
            for one in strongest[:MOST_ROWS]
        ],
    )
    if pls := found.pls:
        table(
            f"PLS-DA of all analytes; permutation p {p_value(pls.permutation.p)}",
            ["Components", *map(str, range(1, len(pls.q2) + 1))],
            [["R2", *map(number, pls.r2)], ["Q2", *map(number, pls.q2)]],
        )
        foremost = [[name, number(vip, 2)] for name, vip in list(pls.vip.items())[:MOST_ROWS]]
        table(f"Its largest VIPs, with {pls.components} components", ["Analyte", "VIP"], foremost)


def _cohort_rows(found: Exploration) -> Iterable[list[object]]:
    def shown(spread: Spread) -> str:
        return f"{number(spread.mean, 1)} ±{number(spread.sd, 1)}"

    for line in found.characteristics:
        if isinstance(line.cases, Spread) and isinstance(line.controls, Spread):
            yield [line.name, shown(line.cases), shown(line.controls), p_value(line.p)]
        elif isinstance(line.cases, dict) and isinstance(line.controls, dict):
            yield [line.name, "", "", p_value(line.p)]
            for answer, count in line.cases.items():
                yield [f"  {answer}", count, line.controls[answer], ""]
