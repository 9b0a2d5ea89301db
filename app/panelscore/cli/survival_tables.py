"""A prognostic study or validation, in the terminal."""

from collections import defaultdict

from panelscore.cli.tables import number, p_value, say, table, with_interval
from panelscore.errors import listed
from panelscore.statistics.survival.analysis import Analysis, Regression, Survival
from panelscore.statistics.survival.estimates import ChiSquared, Estimate
from panelscore.training.prognostic.study import Report, Study, Validation


def show_validation(validation: Validation) -> None:
    if model := validation.model:
        say(f"{model['name']} {model['version']}")
    _accounting(validation)
    _analysis(validation.analysis, validation.time_unit, "")
    _summary(validation.performance.method, {"This cohort": validation.analysis})


def show_study(study: Study) -> None:
    _accounting(study)
    say(f"Screened {len(study.screen)} markers: {listed((m.term.name for m in study.screen), 40)}")
    dropped = {each.term.name: each.left_out for each in study.screen if each.left_out}
    by_reason = defaultdict(list)
    for name, reason in (study.dropped | dropped).items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        say(f"Dropped ({reason}): {listed(names)}")
    _search(study)
    _analysis(study.analysis, study.time_unit, ", held-out patients")
    table(
        "Folds",
        ["Signature", "Passed the screen", "Held out", "Scored", "Concordance"],
        [
            [listed(f.markers, 4), f.screened, f.held_out, f.scored, number(f.concordance)]
            for f in study.folds
        ],
    )
    _summary("Performance", {"Nested": study.analysis, "Apparent": study.apparent_analysis})
    say("")
    say("Quote the nested figures. The apparent ones come from the patients who shaped the model.")
    if added := study.added_value:
        alone, together = _shown(added.covariates_alone), _shown(added.with_signature)
        say(f"Nested concordance of the covariates: {alone} alone, {together} with the signature.")
    for use, found in study.left_out_in_turn.items():
        say(f"Concordance with each {use} held out in turn: {_shown(found)}.")
    if test := study.permutations:
        values = test.concordances
        say(
            f"Permutation test: p = {test.p:.3g}. On {len(values)} shuffled outcomes the nested "
            f"concordance averaged {sum(values) / len(values):.3f} and reached {max(values):.3f}."
        )


def _shown(estimate: Estimate, digits: int = 3) -> str:
    return with_interval(estimate.value, estimate.interval, digits)


def _tested(test: ChiSquared | None) -> str:
    return f"{test.chi2:.3f} on {test.df} df, p {p_value(test.p)}" if test else number(None)


def _median(median: Estimate) -> str:
    value, low, high = ("NR" if time is None else f"{time:g}" for time in dict(median).values())
    return value if median.low is None else f"{value} ({low}–{high})"


def _accounting(report: Report) -> None:
    counts, performance = report.accounting, report.performance
    say(f"Of {counts.rows} rows, {performance.n} patients count, with {performance.events} events.")
    lines = {f"Left out, {reason}": count for reason, count in counts.left_out.items()} | {
        "Left out, no score (a marker is missing or not valid)": report.not_scored,
        "Kept, with a time of zero": counts.zero_times,
        "Kept, but in no adjusted model (a covariate is missing)": counts.without_covariates,
        "Cox fits without a finite solution": report.failed_fits,
    }
    for label, count in lines.items():
        if count:
            say(f"  {label}: {count}")


def _search(study: Study) -> None:
    passed = sorted(
        (each for each in study.screen if not each.left_out), key=lambda m: m.term.p or 0
    )
    table(
        "Markers kept by the screen, each alone",
        ["Marker", "Patients", "Hazard ratio a step", "p"],
        [[m.term.name, m.n, _shown(m.term.hazard_ratio, 2), p_value(m.term.p)] for m in passed],
    )
    fitness = {"p_value": "Wald"}.get(study.settings.fitness, study.settings.fitness)
    table(
        f"Search, on the {study.searched_patients} patients who have all of these",
        ["Group", "Markers", "Search", "Fits", "Best size", f"Apparent {fitness}"],
        [
            [each.name, len(each.markers), each.method, f"{each.fits:,}", *best]
            for each in study.searches
            for best in [[len(b.markers), number(b.fitness)] for b in each.best[:1]] or [["–"] * 2]
        ],
    )
    edges = {name: ", ".join(f"{e:.4g}" for e in cut) for name, cut in study.quartile_edges.items()}
    table(
        f"The signature, weighted on {study.signature.n} patients",
        ["Marker", "Weight", "Standard error", "Quartile edges"],
        [
            [
                t.name,
                number(t.coefficient),
                number(t.standard_error),
                edges.get(t.name, "as scored"),
            ]
            for t in study.signature.terms
        ],
    )
    if study.searches and study.settings.size == "bic":
        say("This is the fittest combination of its size. BIC chose the size.")
    if study.cuts:
        say(f"Cut points: {', '.join(number(cut) for cut in study.cuts)}")


def _analysis(analysis: Analysis, unit: str, whose: str) -> None:
    def ratio(fit: Regression | None, group: Survival) -> str:
        found = {term.name: _shown(term.hazard_ratio, 2) for term in fit.terms} if fit else {}
        return found.get(group.label, "reference" if fit and group is reference else "")

    def median(group: Survival) -> str:
        return _median(group.curve.median) if group.curve else ""

    groups, in_unit = [*analysis.groups, analysis.everyone], f" in {unit}" if unit else ""
    reference = next(group for group in groups if group.n)
    fits = {"Hazard ratio": analysis.by_group, "Adjusted": analysis.adjusted_by_group}
    fits = {name: fit for name, fit in fits.items() if fit}
    table(
        f"Risk groups{whose}, with 95% intervals (NR: not reached)",
        ["", "Patients", "Events", f"Median{in_unit}", *fits],
        [
            [g.label, g.n, g.events, median(g), *(ratio(f, g) for f in fits.values())]
            for g in groups
        ],
    )
    table(
        f"Kaplan-Meier survival, by time{in_unit}",
        ["", *(f"{at.time:g}" for at in analysis.everyone.at_times)],
        [[g.label, *(_shown(at, 2) for at in g.at_times)] for g in groups if g.at_times],
    )
    table(
        f"Numbers at risk, by time{in_unit}",
        ["", *(f"{time:g}" for time in analysis.axis)],
        [[group.label, *group.at_risk] for group in groups],
    )
    if fit := analysis.adjusted_by_group:
        table(
            f"Covariates, beside the groups ({fit.n} patients, {fit.events} events)",
            ["", "Hazard ratio", "p"],
            [[t.name, _shown(t.hazard_ratio, 2), p_value(t.p)] for t in fit.covariates],
        )
    _breakdown(analysis)


def _breakdown(analysis: Analysis) -> None:
    table(
        "Subgroups",
        ["", "Patients", "Events", "Concordance", "Hazard ratio per SD", "Log-rank p"],
        [
            [
                f"{part.column}: {part.level}",
                part.n,
                part.events,
                _shown(part.concordance, 2),
                _shown(part.hazard_ratio, 2),
                p_value(part.log_rank.p if part.log_rank else None),
            ]
            for part in analysis.subgroups
        ],
    )
    if stage := analysis.stage:
        table(
            f"Groups against stage: chi-square {_tested(stage.independence)}",
            ["", *stage.stages],
            [[g.label, *counts] for g, counts in zip(analysis.groups, stage.counts, strict=False)],
        )


def _summary(title: str, columns: dict[str, Analysis]) -> None:
    def figures(analysis: Analysis) -> dict[str, str]:
        by_score, by_group = analysis.by_score, analysis.by_group
        found = {
            "Concordance": _shown(analysis.concordance),
            "Log-rank": _tested(analysis.log_rank),
            "Hazard ratio per SD": _shown(by_score.terms[0].hazard_ratio, 2),
        }
        if (groups := analysis.adjusted_by_group) and (score := analysis.adjusted_by_score):
            found["Hazard ratio per SD, adjusted"] = _shown(score.terms[0].hazard_ratio, 2)
            found["Adjusted Wald, groups"] = _tested(groups.wald)
            found["Adjusted Wald, score"] = _tested(score.wald)
        return found | {
            "Non-proportional hazards, groups": _tested(by_group.proportional_hazards),
            "Non-proportional hazards, score": _tested(by_score.proportional_hazards),
            "Median follow-up": _median(analysis.median_follow_up),
        }

    each = [figures(analysis) for analysis in columns.values()]
    table(title, ["", *columns], [[label, *(one[label] for one in each)] for label in each[0]])
