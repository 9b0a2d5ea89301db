"""What would stop a study, found before it is queued, and said in the form's own words."""

import re

from sqlalchemy import Connection

from panelscore.errors import BadInput
from panelscore.panels.panel import Panel
from panelscore.registry.current import Deployed, versions_of
from panelscore.studies.plans import Plan
from panelscore.training import columns
from panelscore.training.options import Options
from panelscore.training.recipes import PROGNOSTIC
from panelscore.training.rows import chosen_rows

_REWORDED = (
    (r", as in:\n\s*--answers .*", ", beside the column below."),
    (r"add --missing=(\S+?)\.(?=\s|$)", r"enter \1 under “Entries that mean no value”."),
    (r"add --keep .*", "set its use to “Analyte: I have checked”."),
    (r", as in --set \w+=\d+", ""),
    (r"--search (\w+)", r"the search “\1”"),
    (r"--missing\b", "“Entries that mean no value”"),
    (r"--where\b", "“Keep only rows where”"),
    (r"--ignore\b", "“Ignore”"),
    (r"--keep\b", "“Analyte”"),
    (r"--clinical\b", "“Clinical input”"),
    (r"--covariates\b|--categorical\b", "“Clinical”"),
    (r"--reference\b", "“Reference column”"),
    (r"--normalisation\b", "the normalisation"),
    (r"--positive\b", "cases"),
    (r"--negative\b", "controls"),
    (r"--(outcome|time|event|subject|batch|site|stage|subgroups|times)\b", r"\1"),
)


def in_form_words(message: str) -> str:
    """Training's refusals name the command line's options."""
    for pattern, words in _REWORDED:
        message = re.sub(pattern, words, message)
    return message[:1].upper() + message[1:]


def check_version(connection: Connection, plan: Plan) -> None:
    if plan.task != "train":
        return
    if any(row.version == plan.version for row in versions_of(connection, plan.model or "")):
        raise BadInput(
            f"'{plan.model}' already has a version {plan.version}, so this one could not be "
            "registered. Give another version, or leave it empty for the next."
        )


def check_cohort(panel: Panel, plan: Plan) -> None:
    # Imported here, so that a server which only scores never loads the training libraries.
    from panelscore.training.cohort import take_in
    from panelscore.training.prepare import prepare
    from panelscore.training.prognostic import training as prognostic

    options = plan.options
    if plan.deployed:
        _check_validation(panel, plan.deployed, options)
        return
    if options.recipe == PROGNOSTIC:
        blocks = prognostic.prepare(panel, options)[2].blocks
    else:
        cohort = take_in(panel, options).cohort
        prepare(cohort, options.preprocessing)
        blocks = cohort.blocks
    if plan.compared == "blocks" and len(blocks) < 2:
        raise BadInput("To compare files, upload one file for each platform.")


def _check_validation(panel: Panel, deployed: Deployed, options: Options) -> None:
    from panelscore.training.cohort import labelled_rows
    from panelscore.training.prognostic.intake import take_in
    from panelscore.training.prognostic.validation import score_patients
    from panelscore.training.validate import score_cohort

    if options.recipe == PROGNOSTIC:
        score_patients(take_in(panel, options), deployed.model, options, deployed.settings)
        return
    panel = chosen_rows(panel, options)
    labelled_rows(columns.samples_only(panel, options.input)[0], options, both=False)
    results = score_cohort(panel, deployed.model, options, deployed.settings)
    if "scored" not in results.statuses:
        reason = next((flags[0].message for flags in results.flags.values() if flags), "")
        advice = "If an input is in another column, give that under “The model's inputs”."
        raise BadInput(f"The model can score none of these samples. {reason} {advice}")
