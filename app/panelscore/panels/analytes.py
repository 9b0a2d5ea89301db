"""An analyte as a model declares it: its name, kind, unit and allowed values."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from panelscore.basics import Record

# abundance:   an area or concentration; never negative, and zero is below detection
# transformed: a measurement that may be negative, such as a log ratio
# ordinal:     a marker's score, one of `answers`
# number:      a clinical number, such as age
# category:    a clinical answer, one of `answers`
Kind = Literal["abundance", "transformed", "ordinal", "number", "category"]


class AllowedAnswer(Record):
    """One allowed value of an ordinal or a category, and the number that the model sees."""

    label: str
    code: float
    synonyms: tuple[str, ...] = ()


class BridgingCorrection(Record):
    """A line that puts values measured after a change, such as a new lot, on the training scale."""

    slope: float = Field(default=1.0, gt=0)
    intercept: float = 0.0


class Conversion(Record):
    """A unit that converts to an analyte's own only for that analyte, as mEq/L does for sodium."""

    unit: str
    factor: float = Field(gt=0)  # one of this unit, in the analyte's own


class Analyte(Record):
    name: str = Field(min_length=1)
    kind: Kind = "abundance"
    description: str = ""
    unit: str | None = None
    unit_is_implied: bool | None = None  # labs use no other, as for BMI, so it need not be stated
    molar_mass: float | None = Field(default=None, gt=0)  # g/mol
    conversions: tuple[Conversion, ...] | None = None
    synonyms: tuple[str, ...] = ()
    database_ids: tuple[str, ...] = ()  # HMDB, KEGG, LOINC or a lab's own codes
    mz: float | None = None
    mz_tolerance_ppm: float = 10.0
    retention_time: float | None = None  # minutes
    retention_tolerance: float = 0.2
    minimum: float | None = None  # a value beyond these is impossible
    maximum: float | None = None
    is_whole: bool | None = None  # it is a count, so a fraction is impossible
    answers: tuple[AllowedAnswer, ...] = ()
    block: str | None = None
    correction: BridgingCorrection | None = None  # applied by matching, after the unit

    @property
    def is_measured(self) -> bool:
        return self.kind in ("abundance", "transformed")

    @property
    def is_age(self) -> bool:
        return not self.answers and (self.name.lower() == "age" or "30525-0" in self.database_ids)

    @property
    def is_clinical(self) -> bool:
        return self.kind in ("number", "category")


def as_measured(analytes: Sequence[Analyte]) -> Sequence[Analyte]:
    """Return the analytes without their corrections, to match values as they were measured."""
    return [
        each.model_copy(update={"correction": None}) if each.correction else each
        for each in analytes
    ]
