"""One immutable revision of a lab's settings for a model."""

from pydantic import Field

from panelscore.basics import Record


class LabSettings(Record):
    threshold: float | None = None  # the model's own, until moved
    prevalence: float | None = Field(default=None, gt=0, lt=1)  # the training cohort's, until set
    mapping: dict[str, str] = {}  # column -> analyte
    units: dict[str, str] = {}


DEFAULT_SETTINGS = LabSettings()
