"""Units as labs spell them, and the factors between them."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

AREA = "peak area"  # the unit of a model that was trained on an instrument's raw response

_AREAS = {AREA, "area", "areas", "peak areas", "counts", "cps", "intensity", "au", "a.u."}
_MICRO = str.maketrans({"μ": "u", "Μ": "u", "−": "-", "×": "x", "·": ".", "⋅": "."})
_LONGEST = 60
_WORDS = {
    **dict.fromkeys(("y", "yr", "yrs", "year", "years"), "a"),
    **dict.fromkeys(("month", "months"), "mo"),
    **dict.fromkeys(("week", "weeks"), "wk"),
    **dict.fromkeys(("day", "days"), "d"),
    **dict.fromkeys(("hr", "hour", "hours"), "h"),
    **dict.fromkeys(("lb", "lbs"), "[lb_av]"),
    **dict.fromkeys(("in", "inch", "inches"), "[in_i]"),
    **dict.fromkeys(("liter", "litre"), "L"),
    "percent": "%",
    "mmhg": "mm[Hg]",
    "millimolar": "mM",
    "micromolar": "uM",
    "nanomolar": "nM",
}
_BASES = {"g": "g", "mol": "mol", "mole": "mol", "l": "L", "eq": "eq", "kat": "kat"}
_BASES |= dict.fromkeys(("u", "iu", "[iu]"), "U")
# No lab means mega or peta, so these read the same in capitals. 'mM' and 'mm' do not.
_AMOUNT = re.compile(r"(mc|micro|[kdcmunpf]?)(g|mole?|l|eq|kat|i?u|\[iu\])", re.IGNORECASE)
_MOLAR = re.compile(r"([munpf]?)M")
_UCUM_TERM = re.compile(r"(10\*\d{1,2}|[a-zA-Z%\[\]_]+[23]?)")
_BASIS = re.compile(r"\s*\{(.*)\}$|\s+(?:of )?(creatinine|creat|crea|cr|protein|tissue)$", re.I)
_PLAIN = re.compile(r"%|a|mo|wk|[kmunp]g|cm|fL|mm\[Hg\]|kg/m2|ppm|ppb")
_RATIO = re.compile(r"([kmunpf]?(g|mol|eq|kat|U)|10\*\d+)/[kdmun]?(L|g|mol)")


def is_area(unit: str) -> bool:
    return unit.strip().lower() in _AREAS


def is_concentration(text: str) -> bool:
    """Whether a header's bracket or a cell is an amount in a volume or a mass. Loads no library."""
    return len(text.strip()) > 1 and bool(_RATIO.fullmatch(_spell(text)[0]))  # 'M' is male


def is_understood(unit: str) -> bool:
    code = _spell(unit)[0]
    if is_area(unit) or _PLAIN.fullmatch(code) or _RATIO.fullmatch(code):
        return True
    return all(_quantity(term) is not None for term in code.split("/"))


def are_same(one: str, other: str) -> bool:
    """Whether two spellings, such as 'uM' and 'µmol/L', are one unit."""
    return factor(one, other) == 1


@lru_cache(maxsize=4096)
def factor(source: str, target: str, molar_mass: float | None = None) -> float | None:
    """What to multiply by to turn `source` into `target`; None if they do not convert.

    The two sides of a ratio convert separately: mg/g and mmol/mol both cancel to a pure number,
    but they are not the same thing. The molar mass (g/mol) applies only above the line.
    """
    if is_area(source) or is_area(target):
        return 1.0 if is_area(source) and is_area(target) else None
    (given, given_basis), (wanted, wanted_basis) = _spell(source), _spell(target)
    if given_basis != wanted_basis:
        return None
    if given == wanted:
        return 1.0
    given_terms, wanted_terms = given.split("/"), wanted.split("/")
    if len(given_terms) != len(wanted_terms):
        return None
    result = 1.0
    for at, (one, other) in enumerate(zip(given_terms, wanted_terms, strict=True)):
        step = 1.0 if one == other else _term_factor(one, other, None if at else molar_mass)
        if step is None:
            return None
        result *= 1 / step if at else step
    return float(f"{result:.14g}")  # so that a thousand is exactly a thousand


@lru_cache(maxsize=4096)
def _spell(unit: str) -> tuple[str, str]:
    """A unit's UCUM code, and what it is relative to, such as creatinine."""
    if len(unit) > _LONGEST:
        return unit, ""
    text = re.sub(r"10(?=[⁰¹²³⁴-⁹])", "10^", unit)
    text = unicodedata.normalize("NFKC", text).translate(_MICRO).strip()
    basis = ""
    if found := _BASIS.search(text):
        text, basis = text[: found.start()], (found[1] or found[2]).lower()
        basis = "creatinine" if "creatinine".startswith(basis) else basis
    text = re.sub(r"[ .*]+([a-zA-Z]+)\^?-1$", r"/\1", text).replace(" per ", "/")
    terms = [_spell_term(term) for term in text.replace(" ", "").split("/")]
    if molar := _MOLAR.fullmatch(terms[0]):
        terms[0] = f"{molar[1]}mol"
        if len(terms) == 1 or terms[1:] == ["L"]:  # 'uM/L' is a common slip for 'umol/L'
            terms[1:] = ["L"]
        elif per_molar := _MOLAR.fullmatch(terms[1]):
            terms[1] = f"{per_molar[1]}mol"
        else:
            terms.insert(1, "L")
    return "/".join(terms), basis


def _spell_term(term: str) -> str:
    if term.lower() in _WORDS:
        return _WORDS[term.lower()]
    if power := re.fullmatch(r"[x*]?10[\^*Ee](\d+)", term):
        return f"10*{power[1]}"
    if term.lower() == "100ml":
        return "dL"
    if term != "G" and (amount := _AMOUNT.fullmatch(term)):  # G/L can be 10^9 cells a litre
        prefix = amount[1].lower()
        return ("u" if prefix in ("mc", "micro") else prefix) + _BASES[amount[2].lower()]
    return "uM" if term == "UM" else term.replace("^", "")


def _term_factor(source: str, target: str, molar_mass: float | None) -> float | None:
    one, other = _quantity(source), _quantity(target)
    # UCUM counts an equivalent as a mole, which is wrong for calcium.
    if one is None or other is None or source.endswith("eq") != target.endswith("eq"):
        return None
    ratios = [one / other]
    if molar_mass:
        per_mole = molar_mass * _quantity("g") / _quantity("mol")
        ratios += [ratios[0] * per_mole, ratios[0] / per_mole]
    return next((float(ratio.to("").magnitude) for ratio in ratios if ratio.dimensionless), None)


@lru_cache(maxsize=1024)
def _quantity(term: str) -> Any:
    """One of a unit, in base units. None for what is no unit, or needs more than a factor."""
    if len(term) > _LONGEST or not _UCUM_TERM.fullmatch(term):
        return None
    registry = _registry()
    try:
        one = registry.from_ucum(term)
        return one.to_base_units() if (0 * one).to_base_units().magnitude == 0 else None
    except Exception:  # Pint, ucumvert and its parser each raise their own
        return None


@cache
def _registry() -> Any:
    from ucumvert import PintUcumRegistry

    return PintUcumRegistry()
