"""Finding a prognostic signature (Alnabulsi et al. 2022), and validating a frozen one."""

from panelscore.training.prognostic.training import train
from panelscore.training.prognostic.validation import validate

__all__ = ["train", "validate"]
