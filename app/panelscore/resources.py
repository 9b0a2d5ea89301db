"""Where the shipped files are: inside the package in a wheel, at the top level in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parents[1]

MIGRATIONS = _ROOT / "migrations"
MODELS = _ROOT / "models"
STATIC = _ROOT / "static"
TEMPLATES = _ROOT / "templates"
