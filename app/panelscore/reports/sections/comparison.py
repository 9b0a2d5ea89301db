"""Several ways to model one cohort, side by side."""

from collections.abc import Iterator
from statistics import stdev

from panelscore.reports.cells import number, p_value, with_interval
from panelscore.reports.document import Block, Cell, Paragraph, Table
from panelscore.reports.sections.performance import areas, counts
from panelscore.training.compare import Comparison, Entry


def contenders(comparison: Comparison) -> Iterator[Block]:
    best = comparison.entries[0]
    against_best = {one.second: one for one in comparison.contrasts if one.first == best.name}

    def row(entry: Entry) -> list[Cell]:
        figures, test = entry.performance, against_best.get(entry.name)
        return [
            entry.name,
            with_interval(figures.auc, figures.auc_interval),
            number(stdev(entry.fold_aucs)),
            number(figures.sensitivity, 2),
            number(figures.specificity, 2),
            *([p_value(test.p), p_value(test.fdr)] if test else ["", ""]),
        ]

    yield Paragraph(f"{counts(best.performance)} There are {len(comparison.candidates)} columns.")
    yield from areas("Nested AUC", {one.name: one.performance for one in comparison.entries})
    yield Table(
        "comparison",
        "Nested on the same five folds",
        [comparison.compared.capitalize(), "AUC", "SD of folds", "Sens.", "Spec.", "p", "FDR"],
        list(map(row, comparison.entries)),
        f"p is DeLong's, against {best.name}.",
    )
    for name, reason in comparison.skipped.items():
        yield Paragraph(f"Skipped {name}: {reason}")


def pairs(comparison: Comparison) -> Table:
    return Table(
        "pairs",
        "Each against each",
        ["Higher", "Lower", "Difference in AUC", "p", "FDR"],
        [
            [
                *(one.first, one.second, with_interval(one.auc_difference, one.interval)),
                *(p_value(one.p), p_value(one.fdr)),
            ]
            for one in comparison.contrasts
        ],
        "DeLong's paired test, with the false discovery rate over all pairs.",
        text_columns=(0, 1),
    )
