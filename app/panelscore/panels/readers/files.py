"""Read one file: find out what kind it is, and which of a workbook's sheets to use."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from panelscore.errors import BadInput, NeedsDecision, Question, Refusal, listed
from panelscore.panels.choices import NO_COLUMN, ROW_NUMBERS, Choices
from panelscore.panels.limits import MAX_FILE_BYTES, check_bytes
from panelscore.panels.panel import Column, Mark, Panel
from panelscore.panels.readers import early_refusal
from panelscore.panels.readers.json_input import read_json
from panelscore.panels.readers.parsed_workbooks import Opened
from panelscore.panels.readers.plain import reader
from panelscore.panels.readers.plain.long import LONG_TABLE
from panelscore.panels.readers.previews import with_previews
from panelscore.panels.readers.tables import words
from panelscore.panels.readers.tables.ids import ask_id
from panelscore.panels.readers.tables.numbers import is_number
from panelscore.panels.readers.tables.sheet import ReadRequest, Sheet
from panelscore.panels.readers.tables.table import to_panel
from panelscore.panels.readers.vendors import READERS, is_annex
from panelscore.panels.readers.workbooks import OLD_EXCEL, ZIP, read_workbook

Part = tuple[str, Panel]  # a file's or a sheet's name, and what it holds

_JSON = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\{\s*["}]|\[\s*[\[{])')
_NOT_TABLES = (
    (rb"%PDF", "a PDF"),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00", "a picture"),
    (rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!", "a compressed archive"),
    (rb"(?is).{0,400}<(?:indexed)?mzX?ML", "raw spectra"),
    (rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:\?xml|!doctype|html|table)", "a web page or XML"),
    (rb"\{\\rtf", "a text document"),
    # It may still have the control characters and the frame number of its transmission.
    (rb"(?:\xef\xbb\xbf)?[\s\x02\x05]*\d?H\|[\\@`~]\^[&\\]", "an analyser's ASTM message"),
)


def read_file(data: bytes, request: ReadRequest, opened: Opened | None = None) -> list[Part]:
    with _naming(request.file_name):
        check_bytes(len(data), MAX_FILE_BYTES, "The file")
        if not data:
            raise BadInput("The file is empty.")
        for signature, kind in _NOT_TABLES:
            if re.match(signature, data):
                raise BadInput(f"This is {kind}, not a table. Export the results as CSV or xlsx.")
        if _JSON.match(data):
            return [(request.file_name, read_json(data, request.most_samples))]
        if data.startswith((ZIP, OLD_EXCEL)):
            if not opened:
                early_refusal.check_workbook(data, request, _panel_of)
            return _workbook(sheets_of(data, request.choices, opened), request)
        sheet = early_refusal.read_text_within_limit(data, request, _panel_of)
        return [(request.file_name, _read_sheet(sheet, request))]


def sheets_of(workbook: bytes, choices: Choices, opened: Opened | None) -> list[Sheet]:
    key = workbook, choices.decimal, choices.sheet
    opened = {} if opened is None else opened
    if key not in opened:
        opened[key] = read_workbook(*key)
    return opened[key]


def check_chosen_columns(panels: Sequence[Panel], choices: Choices) -> None:
    """Refuse a chosen column that no file has, so that the choice is not ignored."""
    first = panels[0]
    chosen = choices.id_column
    if (
        chosen
        and chosen != NO_COLUMN
        and words.find([panel.id_column for panel in panels], chosen) is None
    ):
        cause = f"There is no column '{chosen}' to take the sample ids from."
        if chosen == ROW_NUMBERS:
            cause = "Only a plain table with a row for each sample can be numbered."
        raise ask_id(cause, (first.id_column, *first.names[:9]))
    names = [n for panel in panels for n in (panel.id_column, *panel.names, *panel.details)]
    for name in (choices.subject_column, choices.date_column):
        if name not in (None, NO_COLUMN) and words.place_of(names, name) is None:
            raise BadInput(
                f"There is no column '{name}' that says one thing of each sample. The columns "
                f"are {listed(names)}.",
                code="unknown_column",
            )
    with_choice = (LONG_TABLE, "Olink", "Luminex xPONENT", "MSD Workbench")
    if choices.value_column and not any(panel.format in with_choice for panel in panels):
        raise BadInput(
            f"'{choices.value_column}' is chosen as the column of values, but no table with a "
            "row for each value has such a column.",
            code="unknown_column",
        )


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        refusal.message = f"{place}: {refusal.message}" if place else refusal.message
        refusal.args = (refusal.message,)
        raise


def _read_sheet(sheet: Sheet, request: ReadRequest) -> Panel:
    try:
        return _panel_of(sheet, request)
    except NeedsDecision as asked:
        shown = (with_previews(each, _panel_of, sheet, request) for each in asked.questions)
        asked.questions = tuple(shown)
        raise


def _panel_of(sheet: Sheet, request: ReadRequest) -> Panel:
    tables = (read(sheet, request) for read in READERS)
    table = next(filter(None, tables), None)
    if table is None:
        return to_panel(reader.read(sheet, request), request)
    chosen = request.choices.id_column
    if chosen and any(words.find(row, chosen) is not None for row in sheet.top):
        named = words.find([column.name for column in table.columns], chosen)
        table.id_index = table.id_index if named is None else named
        table.columns[table.id_index] = Column(chosen)
    return to_panel(table, request)


def _workbook(sheets: list[Sheet], request: ReadRequest) -> list[Part]:
    """Read a workbook's sheet of measurements, and any others about the same samples."""
    panels: dict[str, Panel] = {}
    refused: list[tuple[Sheet, BadInput]] = []
    wanted = request.choices.sheet
    sheets = [sheet for sheet in sheets if not is_annex(sheet)] or sheets
    for sheet in sheets:
        is_alone = request.is_alone and (len(sheets) == 1 or sheet.name == wanted)
        try:
            with _naming(f"Sheet '{sheet.name}'" if len(sheets) > 1 else ""):
                panels[sheet.name] = _read_sheet(sheet, replace(request, is_alone=is_alone))
        except BadInput as refusal:
            if len(sheets) == 1 or sheet.name == wanted:
                raise
            refused.append((sheet, refusal))
    if len(sheets) == 1:
        return [(request.file_name, panels[sheets[0].name])]
    if wanted is None:
        wanted = _main_sheet(panels, refused, request)
    elif wanted not in panels:
        raise _ask_sheet(f"There is no sheet '{wanted}'.", [sheet.name for sheet in sheets])
    main = panels.pop(wanted)
    companions = {name: panel for name, panel in panels.items() if _adds_to(main, panel)}
    notes = [f"Read the sheet '{wanted}'."]
    notes += [f"Joined the sheet '{name}' to it by sample id." for name in companions]
    notes += [f"Left out the sheet '{name}'." for name in panels if name not in companions]
    notes += [f"Left out: {refusal.message}" for _, refusal in refused]
    name = wanted if companions else request.file_name
    return [(name, replace(main, notes=(*notes, *main.notes))), *companions.items()]


def _main_sheet(
    panels: dict[str, Panel], refused: list[tuple[Sheet, BadInput]], request: ReadRequest
) -> str:
    def weight(name: str) -> tuple[int, int]:
        panel = panels[name]
        numbers = np.count_nonzero(panel.marks[:100] == Mark.MEASURED)
        return len(request.analytes & _analytes(panel)), int(numbers)

    best = max(panels, key=weight, default=None)
    if refused:
        counts = [sum(is_number(cell) for row in sheet.top for cell in row) for sheet, _ in refused]
        if best is None or (not weight(best)[0] and max(counts) > weight(best)[1]):
            raise refused[counts.index(max(counts))][1]
    assert best is not None
    own = _analytes(panels[best])
    rivals = [
        name
        for name, panel in panels.items()
        if weight(name)[1] and len(own & _analytes(panel)) > len(own) / 2
    ]
    rivals += [
        sheet.name
        for sheet, refusal in refused
        if isinstance(refusal, NeedsDecision)
        and len(own & words.name_keys(c for row in sheet.top for c in row)) > len(own) / 2
    ]
    if len(rivals) > 1:
        raise _ask_sheet("Several sheets hold the same analytes.", rivals)
    return best


def _analytes(panel: Panel) -> set[str]:
    return {words.key(column.name) for column in panel.columns if not column.is_descriptive}


def _adds_to(main: Panel, other: Panel) -> bool:
    shared = set(main.sample_ids) & set(other.sample_ids)
    repeated = _analytes(main) & _analytes(other)
    same_samples = len(shared) > min(len(main), len(other)) / 2
    return same_samples and len(repeated) <= len(_analytes(other)) / 2


def _ask_sheet(cause: str, names: Sequence[str]) -> NeedsDecision:
    question = Question("sheet", "Which sheet should be read?", options=tuple(names))
    return NeedsDecision(f"{cause} Choose one of {listed(names)}.", [question], code="which_sheet")
