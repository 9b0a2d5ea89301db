"""Training from a Panel and options, for any caller: the terminal, a job or a notebook."""

from panelscore.basics import Record
from panelscore.panels.panel import Panel
from panelscore.scoring.bundle import Model
from panelscore.training.options import Options
from panelscore.training.progress import Progress, quietly
from panelscore.training.recipes import PROGNOSTIC, recipe_named


def train(panel: Panel, options: Options, progress: Progress = quietly) -> tuple[Model, Record]:
    """The frozen model and its study.

    Fits run on the workers of `joblib.parallel_config`, and by default one after another.
    """
    if options.recipe == PROGNOSTIC:
        from panelscore.training import prognostic

        return prognostic.train(panel, options, progress)

    from panelscore.training.cohort import take_in
    from panelscore.training.screening import train_screening

    recipe_named(options.recipe)
    return train_screening(take_in(panel, options), options, progress)
