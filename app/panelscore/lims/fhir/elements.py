"""The parts of FHIR R4 that are read. All other elements are ignored."""
# ruff: noqa: N815 (the names are FHIR's)

import re
from functools import cached_property
from typing import Annotated, Any, Literal, NotRequired, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    Strict,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from typing_extensions import TypedDict

from panelscore.basics import Record
from panelscore.lims.inbound.codes import CodeTable
from panelscore.lims.inbound.message import Concept, concept

STANDARD = "FHIR"
UCUM = "http://unitsofmeasure.org"
BASE = "panelscore:base"  # added to a reference: the server in its entry's fullUrl

Each = TypeVar("Each")
Many = Annotated[tuple[Each, ...], Strict(False)]  # most are absent, and then cost nothing

# The time zone is optional, since senders often leave it out.
DateTime = Annotated[str, Field(pattern=r"^\d{4}(-\d\d(-\d\d(T[0-9:.Z+-]{5,30})?)?)?$")]


def _unquoted(value: Any) -> Any:
    """Read a number that is sent in quotes, as SENAITE sends it."""
    if not isinstance(value, str):
        return value
    is_decimal = re.fullmatch(r"-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?", value)
    return float(value) if is_decimal else value or None


def _unwrapped(value: Any) -> Any:
    """Take an order's code from one level deeper, where R5 and SENAITE put it."""
    return value.get("concept", value) if isinstance(value, dict) else value


def _or_nothing(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return ()


# This is for people's names, which are only printed. An unreadable name is dropped, and is no
# reason to refuse the sample.
_IF_READABLE = WrapValidator(_or_nothing)


class Element(Record):
    model_config = ConfigDict(strict=True, extra="ignore")

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


class Coding(Element):
    system: str = ""
    code: str = ""
    display: str = ""


class CodeableConcept(Element):
    coding: Many[Coding] = ()
    text: str = ""

    @cached_property
    def concept(self) -> Concept:
        codings = self.coding
        return concept([each.code for each in codings], [self.text, *(c.display for c in codings)])

    @property
    def codings(self) -> list[tuple[str, str, str]]:
        return [(each.code, each.display, each.system) for each in self.coding]

    def in_table(self, table: CodeTable) -> Concept:
        return table.concept(self.codings, self.text)


class Period(Element):
    start: DateTime = ""
    end: DateTime = ""


class Assigner(Element):
    display: str = ""


class Identifier(Element):
    use: Literal["", "official", "usual", "temp", "secondary", "old"] = ""
    period: Period | None = None
    type: CodeableConcept | None = None
    system: str = ""
    value: str = ""
    assigner: Assigner | None = None

    @property
    def issuer(self) -> str:
        return self.system.strip() or (self.assigner.display.strip() if self.assigner else "")


class Reference(Element):
    reference: str = ""
    identifier: Identifier | None = None
    base: str = Field(default="", alias=BASE)


class Quantity(Element):
    value: Annotated[float | None, BeforeValidator(_unquoted)] = None
    comparator: Literal["", "<", "<=", ">=", ">"] = ""
    unit: str = ""
    system: str = ""
    code: str = ""


class Extension(Element):
    url: str = ""
    valueCode: str = ""
    valueCodeableConcept: CodeableConcept | None = None


class Meta(Element):
    security: Many[Coding] = ()
    tag: Many[Coding] = ()


class Labelled(Element):
    meta: Meta


class Resource(Element):
    id: str = ""
    identifier: Many[Identifier] = ()


class HumanName(Element):
    use: str = ""
    text: str = ""
    family: str = ""
    given: Many[str | None] = ()


class Requester(Element):
    reference: str = ""
    display: str = ""


class Practitioner(Resource):
    name: Annotated[Many[HumanName], _IF_READABLE] = ()


class Patient(Resource):
    name: Annotated[Many[HumanName], _IF_READABLE] = ()
    gender: Literal["", "male", "female", "other", "unknown"] = ""
    birthDate: DateTime = ""


class Collection(Element):
    collectedDateTime: DateTime = ""
    collectedPeriod: Period | None = None


class Processing(Element):
    description: str = ""
    procedure: CodeableConcept = CodeableConcept()


class Specimen(Resource):
    accessionIdentifier: Identifier | None = None
    status: Literal["", "available", "unavailable", "unsatisfactory", "entered-in-error"] = ""
    type: CodeableConcept | None = None
    condition: Many[CodeableConcept] = ()
    role: Many[CodeableConcept] = ()  # of R5, which R4 sends as an extension
    combined: str = ""  # likewise
    processing: Many[Processing] = ()
    extension: Many[Extension] = ()
    subject: Reference | None = None
    request: Many[Reference] = ()
    collection: Collection | None = None
    note: Any = None


class ServiceRequest(Resource):
    status: Literal[
        "", "draft", "active", "on-hold", "revoked", "completed", "entered-in-error", "unknown"
    ] = ""
    doNotPerform: bool = False
    requester: Annotated[Requester | tuple[()], _IF_READABLE] = ()
    code: Annotated[CodeableConcept | None, BeforeValidator(_unwrapped)] = None
    subject: Reference | None = None
    specimen: Many[Reference] = ()
    note: Any = None


class DiagnosticReport(Resource):
    status: Literal[
        "",
        "registered",
        "partial",
        "preliminary",
        "modified",
        "final",
        "amended",
        "corrected",
        "appended",
        "cancelled",
        "entered-in-error",
        "unknown",
    ] = ""
    subject: Reference | None = None
    specimen: Many[Reference] = ()
    basedOn: Many[Reference] = ()
    result: Many[Reference] = ()
    conclusion: Any = None


class Component(Element):
    # Kept, so that a value of a type that is not read can be refused and not taken for absent.
    model_config = ConfigDict(extra="allow")

    code: CodeableConcept
    valueQuantity: Quantity | None = None
    valueCodeableConcept: CodeableConcept | None = None
    valueString: str | None = None
    valueInteger: int | None = Field(default=None, ge=-(2**31), lt=2**31)
    valueBoolean: bool | None = None
    dataAbsentReason: CodeableConcept | None = None
    interpretation: Many[CodeableConcept] = ()


class Observation(Resource, Component):
    status: Literal[
        "registered",
        "preliminary",
        "final",
        "amended",
        "corrected",
        "cancelled",
        "entered-in-error",
        "unknown",
    ]
    subject: Reference | None = None
    focus: Many[Any] = ()
    specimen: Reference | None = None
    basedOn: Many[Reference] = ()
    component: Many[Component] = ()
    hasMember: Many[Reference] = ()


class Container(Element):
    contained: Many[dict[str, Any]]


# Plain dictionaries, as there is one for every value.
class EntryRequest(TypedDict):
    method: Literal["POST", "PUT"]


class BundleEntry(TypedDict):
    fullUrl: NotRequired[str]
    resource: dict[str, Any]
    request: NotRequired[EntryRequest | None]


class Parameters(Element):
    parameter: list[BundleEntry] = Field(min_length=1, max_length=1)


class Bundle(Element):
    resourceType: Literal["Bundle"]
    # The call into Python lets other threads run while a long Bundle is checked.
    entry: list[Annotated[BundleEntry, AfterValidator(lambda entry: entry)]] = Field(min_length=1)
