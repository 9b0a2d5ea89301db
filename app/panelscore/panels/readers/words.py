"""What people and their software call things in a header."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache

from panelscore.panels.panel import DETAILS
from panelscore.panels.units import is_concentration


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A name without case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name.strip()


def _keys(names: str) -> frozenset[str]:
    return frozenset(names.split())


def find(header: Sequence[str], *names: str) -> int | None:
    """Where the header has the first of these names that it has at all."""
    keys = [key(cell) for cell in header]
    return next((keys.index(wanted) for wanted in map(key, names) if wanted in keys), None)


def picker(header: Sequence[str], *names: str) -> Callable[[Sequence[str]], str]:
    """What takes the first of these columns from a row; it gives '' if there is none."""
    at = find(header, *names)
    return lambda row: "" if at is None else row[at]


def among(header: Sequence[str], keys: Collection[str]) -> list[int]:
    return [index for index, cell in enumerate(header) if key(cell) in keys]


_ID_OWNERS = _keys(
    "sample specimen patient subject case participant aliquot injection probe proben muestra "
    "échantillon echantillon"
)
_ID_ENDINGS = ("", "s", "id", "ids", "name", "no", "nr", "number", "nummer", "code", "barcode")
IDS = (
    {owner + ending for owner in _ID_OWNERS for ending in _ID_ENDINGS}
    | _keys("id identifier sampleidentification sampleidentifier labid labno accessionnumber")
) - {"subjectid", "case", "cases", "injection", "injectionnumber"}
# These name the sample only where nothing above does.
WEAK_IDS = _keys(
    "subjectid orderid name number no nr barcode accession filename file datafile replicate "
    "replicatename case injection"
)
DETAIL_NAMES = {key(name): name for name in DETAILS}
BATCHES = _keys("batch batchno batchnumber batchname platebarcode")
WELLS = _keys("wellposition")
SAMPLE_TYPES = _keys("sampletype type filetype probentyp")
MATERIALS = _keys("matrix material samplematrix specimen biofluid") | SAMPLE_TYPES
LABELS = _keys("label class group groups factors") | BATCHES | _keys("sampletype injectionorder")
ABOUT_SAMPLES = IDS | LABELS | set(DETAIL_NAMES) | _keys("age sex gender bmi diagnosis outcome")

_ANALYTES = _keys(
    "analyte analyt compound metabolite metabolit component molecule marker biomarker feature "
    "variable parameter test assay lipid substance substanz biochemical protein"
)
ANALYTES = {word + ending for word in _ANALYTES for ending in ("", "s", "name", "id")}
AREAS = ("area", "peak area", "total area", "fläche", "intensity", "abundance", "response")
CONCENTRATIONS = (
    *("final concentration", "final conc", "calculated concentration", "calculated amt"),
    *("concentration", "conc", "konzentration", "konz", "amount"),
)
VALUES = ("value", "values", "result", "measurement", "level", "wert", "messwert", "ergebnis")
STATUSES = ("flag", "flags", "status", "qualifier")

UNITS = _keys("unit units einheit unité unidad uom")
MZ = _keys("mz mzmed rowmz averagemz masstocharge precursormz")
RETENTION_TIMES = _keys("rt rtmin retentiontime retentiontimemin rettime")
DATABASE_IDS = _keys(
    "hmdb hmdbid hmdbaccessionnumber kegg keggid keggcompoundid chebi chebiid inchikey cas "
    "casregistry loinc databaseidentifier"
)
ABOUT_ANALYTES = (
    UNITS
    | MZ
    | RETENTION_TIMES
    | DATABASE_IDS
    | _keys(
        "lod loq lloq uloq class group subgroup success formula mass molarmass molecularweight mw "
        "adduct smiles pubchem pubchemid pubchemcompound pathway superpathway subpathway "
        "referencerange description comment comments ri ccs charge"
    )
)
SUMMARIES = _keys(
    "mean average avg median sd stdev stddev std sem cv rsd min max minimum maximum sum total "
    "totals grandtotal count mittelwert summe gesamt lod loq lloq uloq"
) - {"std"}  # a standard, as often as a deviation


def is_status(name: str, *owners: str) -> bool:
    """Whether a heading is 'Flag', 'Result flag' or an owner's flag, as 'HPV status' is not."""
    starts = ("", *owners, *VALUES, *AREAS, *CONCENTRATIONS)
    return key(name).endswith(STATUSES) and any(
        key(name) == key(start + status) for start in starts for status in STATUSES
    )


def specimen_of(material: str) -> str:
    """The specimen type in a cell such as 'EDTA plasma', or '' if it names none."""
    names = "serum|plasma|urine|saliva|whole blood|stool|cerebrospinal fluid|csf"
    found = re.fullmatch(rf"(?:\w+[ -])?({names})(?: \(\w+\))?", material.lower())
    return found[1] if found else ""


# The spellings that can be picked out of running text. Brackets and cells may hold any other.
_UNIT = (
    r"(?:[fpnuµμm]M|(?i:[fpnuµμmk]?(?:mol|g|I?U|Eq|kat) ?/ ?(?:[nuµμmd]?l|[mk]?g|m?mol)"
    r"(?: creatinine)?)|a\.u\.|cps)"
)
_BRACKETED = re.compile(r"(.*?\S)\s*[\[(［（]\s*(?:in )?([^\[\]()]+?)\s*[\])］）]")
_APPENDED = re.compile(rf"(.*?\S)(?:\s*\[(%|pp[mb])\]|(?:,? |,|_| / | in )({_UNIT}))")
_IN_TITLE = re.compile(rf"(?:[\[(:]\s*|\bin |(?i:units?) )({_UNIT})(?![\w/])")


def is_unit(cell: str) -> bool:
    unit = bare_unit(cell)
    return unit in ("%", "ppm", "ppb", "a.u.", "cps") or is_concentration(unit)


def bare_unit(cell: str) -> str:
    return cell[1:-1].strip() if cell[:1] + cell[-1:] in ("[]", "()") else cell


@lru_cache(maxsize=4096)
def split_unit(name: str) -> tuple[str, str | None]:
    """'Alanine [µM]' as a name and a unit. Brackets that hold no unit stay in the name."""
    name = re.sub(r"\s*\n\s*", " ", name)
    if len(name) > 500:
        return name, None
    if found := _APPENDED.fullmatch(name):
        return found[1], found[2] or found[3]
    found = _BRACKETED.fullmatch(name)
    # 'Lymphocytes (%)' stays whole, or it would have the same name as their count.
    return (found[1], found[2]) if found and found[2] != "%" and is_unit(found[2]) else (name, None)


def unit_in_titles(*titles: str) -> str | None:
    """The unit in 'Amino acids (µM)' or 'All values in µM', if no other is mentioned."""
    text = " ".join(titles)
    units = set(re.findall(rf"(?<![\w/]){_UNIT}(?![\w/])", text))
    # Not so 'Spiked with 5 µM'.
    headings = [title for title in titles if title.endswith((")", "]")) or is_unit(title)]
    stated = [title if is_unit(title) else split_unit(title)[1] for title in headings]
    if re.search(r"(?i)[ck]on[cz]|values|results|units?\b|einheit", text):
        stated += _IN_TITLE.findall(text)
    found = [bare_unit(unit) for unit in stated if unit and unit != "%"]
    return found[0] if found and len({*units, *found}) == 1 else None
