from panelscore.panels.choices import Choices
from panelscore.panels.panel import Mark
from panelscore.panels.readers import read_files


def read(content, prefer=None, analytes=(), **choices):
    data = content.encode() if isinstance(content, str) else content
    return read_files([("upload.csv", data)], Choices(**choices), prefer, analytes)


def analytes_of(panel):
    return [column.name for column in panel.columns if not column.is_descriptive]


def cells_of(panel):
    """Each sample's analytes: the number where one was measured, and the mark elsewhere."""
    places = [at for at, column in enumerate(panel.columns) if not column.is_descriptive]
    return [
        [values[at] if marks[at] == Mark.MEASURED else Mark(marks[at]).name for at in places]
        for values, marks in zip(panel.values.tolist(), panel.marks.tolist(), strict=True)
    ]
