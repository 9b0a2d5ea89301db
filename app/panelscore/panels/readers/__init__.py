"""Files in, one Panel out. A format is recognised by its content, never by the file's name."""

from collections.abc import Iterable, Sequence

from panelscore.errors import BadInput, NeedsDecision, Question
from panelscore.panels.choices import NO_CHOICES, Choices, Quantity
from panelscore.panels.panel import Panel


def read_files(
    files: Sequence[tuple[str, bytes]],
    choices: Choices = NO_CHOICES,
    prefer: Quantity | None = None,
    analytes: Iterable[str] = (),
) -> Panel:
    """Read files, given by name and content, and join them by sample id.

    `prefer` and `analytes` are the model's quantity and names. They pick among a file's
    quantities and sheets, and settle whether a table is transposed.
    """
    # Imported here because polars is slow to load, and JSON does not need it.
    from panelscore.panels.readers import words
    from panelscore.panels.readers.files import joined, read_file
    from panelscore.panels.readers.sheet import Request

    if not files:
        raise BadInput("No file was given.")
    keys = frozenset(map(words.key, analytes))
    parts = [
        part
        for name, data in files
        for part in read_file(data, Request(name, choices, prefer, keys))
    ]
    chosen = choices.id_column
    if chosen and words.find([panel.id_column for _, panel in parts], chosen) is None:
        first = parts[0][1]
        options = (first.id_column, *first.names[:9])
        raise NeedsDecision(
            f"There is no column '{chosen}' to take the sample ids from.",
            [Question("id_column", "Which column holds the sample ids?", options=options)],
            code="which_id",
        )
    return joined(parts)
