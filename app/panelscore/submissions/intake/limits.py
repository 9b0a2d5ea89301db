"""Limits on the number of samples in one submission, and on their ids."""

from panelscore.errors import BadInput, TooLarge
from panelscore.panels.hidden_characters import IN_ID, spelt_out
from panelscore.panels.limits import check_samples
from panelscore.panels.panel import DETAILS, Panel

_LONGEST_ID = 500


def check_limits(panel: Panel, most_samples: int) -> None:
    check_samples(len(panel), most_samples)
    ids = (panel.details[name] for name in ("subject_id", "order_id") if name in panel.details)
    check_cost(len(panel), sum(map(any, zip(*ids, strict=True))), most_samples, "Split them.")
    check_ids(panel)


def check_cost(samples: int, named: int, most_samples: int, advice: str) -> None:
    """Refuse what would keep other writers waiting too long.

    `named` of the samples have a subject or order id, which takes as long again to link and index.
    """
    if samples + named > most_samples:
        which = f", {named:,} of them with a subject or order id" if named else ""
        fewer = f", or {most_samples // 2:,} with such ids" if named else ""
        raise TooLarge(
            f"These are {samples:,} samples{which}. A submission holds at most {most_samples:,}"
            f"{fewer}. {advice}"
        )


def check_ids(panel: Panel) -> None:
    details = [pair for pair in panel.details.items() if pair[0] in DETAILS]
    for name, cells in [("id", panel.sample_ids), *details]:
        # PostgreSQL cannot index a longer one, and both databases must behave alike.
        if max(map(len, cells), default=0) > _LONGEST_ID:
            row = next(at for at, cell in enumerate(cells, 1) if cell[_LONGEST_ID:])
            raise BadInput(f"The {name} of sample {row} is over {_LONGEST_ID} characters long.")
        if not (text := "".join(cells)).isprintable() and IN_ID.search(text):
            row, cell = next(pair for pair in enumerate(cells, 1) if IN_ID.search(pair[1]))
            raise BadInput(
                f"The {name} of sample {row}, '{spelt_out(cell, IN_ID)}', holds a control or "
                "direction character, which can make it look like another. Take that out.",
                code="hidden_character",
            )
