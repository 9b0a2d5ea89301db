"""Clinical screening and prognostic scores from metabolite and biomarker panels.

    frame = panelscore.read("cohort.xlsx")
    study = panelscore.train(frame, "auto", outcome="diagnosis", positive=[3], negative=[1, 2])
    study.model.score(frame)

Each name is imported when it is first used, so that the command line starts quickly.
"""

TYPE_CHECKING = False  # importing it from `typing` would take longer than all the rest
if TYPE_CHECKING:
    from panelscore.errors import Refusal
    from panelscore.python.classifier import RecipeClassifier
    from panelscore.python.models import FrozenModel as Model
    from panelscore.python.models import freeze, load
    from panelscore.python.reading import read
    from panelscore.python.studies import StudyResult, recalibrate, train, validate

__version__ = "0.6.0"
__all__ = [
    "Model",
    "RecipeClassifier",
    "Refusal",
    "StudyResult",
    "freeze",
    "load",
    "read",
    "recalibrate",
    "train",
    "validate",
]

_HOMES = {
    "Model": "python.models:FrozenModel",
    "RecipeClassifier": "python.classifier:RecipeClassifier",
    "Refusal": "errors:Refusal",
    "StudyResult": "python.studies:StudyResult",
    "freeze": "python.models:freeze",
    "load": "python.models:load",
    "read": "python.reading:read",
    "recalibrate": "python.studies:recalibrate",
    "train": "python.studies:train",
    "validate": "python.studies:validate",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'panelscore' has no attribute '{name}'")
    from pkgutil import resolve_name

    return resolve_name(f"panelscore.{_HOMES[name]}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
