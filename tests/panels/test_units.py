import pytest

from panelscore.panels.units import factor, is_concentration


@pytest.mark.parametrize(
    "spelling",
    [
        "uM",
        "µM",
        "μM",
        "µmol/l",
        "UMOL/L",
        "umol / L",
        "µmol·L⁻¹",
        "umol.L-1",
        "mcmol/L",
        "nmol/mL",
    ],
)
def test_each_spelling_of_micromolar_is_the_same(spelling):
    assert is_concentration(spelling)
    assert factor(spelling, "nM") == 1000


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("ng/mL", "ug/L", 1),
        ("MG/DL", "g/L", 0.01),
        ("mg/100 mL", "mg/dL", 1),
        ("mg/dl", "mmol/L", 0.1),
        ("uM", "ng/mL", 100),
        ("x10^9/L", "10*3/uL", 1),
        ("10⁹/L", "10^12/L", 0.001),
        ("m[IU]/mL", "U/L", 1),
        ("ukat/L", "U/L", 60),
        ("µM/mM creatinine", "mmol/mol{creat}", 1),
        ("lb", "kg", 0.45359237),
    ],
)
def test_known_factors_for_a_molar_mass_of_100(source, target, expected):
    assert factor(source, target, 100.0) == pytest.approx(expected, rel=1e-12)
    assert factor(target, source, 100.0) == pytest.approx(1 / expected, rel=1e-12)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("mm", "mM"),
        ("nm", "nM"),
        ("mg/g", "mmol/mol"),
        ("mg/g", "%"),
        ("umol/g creatinine", "umol/g protein"),
        ("mEq/L", "mmol/L"),
        ("Cel", "K"),
        ("U/L", "uM"),
        ("area", "uM"),
        ("[pH]", "uM"),
        ("9**9**9", "g"),
        ("", "g"),
    ],
)
def test_units_that_only_look_alike_do_not_convert(source, target):
    assert factor(source, target, 100.0) is None


@pytest.mark.parametrize("text", ["90.0 / 44.0", "a", "Binned", "18:1", "M", ""])
def test_other_things_in_brackets_are_no_units(text):
    assert not is_concentration(text)
