"""From a file to the patients whose follow-up can be used, with a count of every row left out."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from panelscore.basics import Bools, Floats, Ints, Record
from panelscore.errors import BadInput, listed
from panelscore.panels.panel import Panel, Role
from panelscore.statistics.survival.analysis import Labels, Patients, complete, levels_of
from panelscore.statistics.survival.follow_up import FollowUp
from panelscore.training import columns, rows
from panelscore.training.guards import is_text
from panelscore.training.options import Options

MOST_LEVELS = 30
# More than this share of other codes is another coding, such as 1 and 2, not a few slips.
MOST_STRAY_CODES = 0.05
EVENT_CODES = ("1", "yes", "y", "true", "dead", "died", "deceased", "death", "event", "1:deceased")
CENSORED_CODES = ("0", "no", "n", "false", "alive", "living", "censored", "0:living")


class Accounting(Record):
    rows: int
    left_out: dict[str, int]  # reason -> rows; each row counts under its first reason
    zero_times: int  # kept: an event or a censoring on the first day
    without_covariates: int  # kept, but in no adjusted model


@dataclass(frozen=True, eq=False)
class Intake:
    source: Panel  # one row a patient, with every column
    patients: Patients
    accounting: Accounting
    notes: tuple[str, ...]
    run: Panel  # what a lab would score: controls too, and every sample that meets `where`
    places: Ints  # of the patients in the run


def take_in(panel: Panel, options: Options) -> Intake:
    if not options.time or not options.event:
        raise BadInput("Name the outcome: --time COL --event COL.")
    samples, control_notes = columns.samples_only(panel, options.input)
    samples = rows.without_missing_codes(samples, options)
    kept, left_out = np.ones(len(samples), bool), {}

    def leave_out(reason: str, which: Bools) -> None:
        if count := int((kept & which).sum()):
            left_out[reason] = count
        kept[which] = False

    for condition in options.where:
        leave_out(f"not {condition}", ~rows.meeting(samples, condition, options))
    is_sample = np.array(columns.row_kinds(panel, options.input)) == Role.SAMPLE
    is_run = ~is_sample
    is_run[is_sample] = kept
    time = rows.numbers(samples, options.time, "--time")
    leave_out("no time", np.isnan(time))
    leave_out("negative time", time < 0)
    codes = np.array(rows.entries(samples, options.event, "--event"))
    leave_out("no event code", codes == "")
    event, stray = _events(codes, kept, options)
    for code in sorted(set(codes[stray].tolist())):
        leave_out(f"event code '{code}'", codes == code)
    everyone = FollowUp(time, event)
    leave_out("a patient's further rows", _further_rows(samples, everyone, kept, options))

    follow_up = everyone[kept]
    if not follow_up.events:
        lost = "".join(f" Left out for {reason}: {count}." for reason, count in left_out.items())
        raise BadInput(f"None of the {len(follow_up)} usable rows has an event.{lost}")
    source = samples.take(np.flatnonzero(kept).tolist())
    patients = _patients(source, follow_up, options)
    accounting = Accounting(
        rows=len(samples),
        left_out=left_out,
        zero_times=(follow_up.time == 0).sum(),
        without_covariates=np.isnan(patients.covariates).any(axis=1).sum(),
    )
    run = rows.without_missing_codes(panel, options).take(np.flatnonzero(is_run).tolist())
    places = np.searchsorted(np.flatnonzero(is_run), np.flatnonzero(is_sample)[kept])
    return Intake(source, patients, accounting, (*samples.notes, *control_notes), run, places)


def _events(codes: Labels, kept: Bools, options: Options) -> tuple[Bools, Bools]:
    """Which rows had the event, and which kept rows have a code that means neither."""
    if bool(options.positive) != bool(options.negative):
        raise BadInput("Give both --positive (the event's codes) and --negative (censored).")
    event, censored = (
        np.array(columns.is_one_of(codes.tolist(), labels), dtype=bool)
        for labels in (options.positive or EVENT_CODES, options.negative or CENSORED_CODES)
    )
    if (event & censored).any():
        raise BadInput("An event code stands in both --positive and --negative.")
    stray = kept & ~event & ~censored
    is_slip = stray.sum() <= max(1, MOST_STRAY_CODES * kept.sum()) and (censored & kept).any()
    if stray.any() and not options.positive and not is_slip:
        raise BadInput(
            f"'{options.event}' holds {columns.counted(Counter(codes[kept].tolist()))}, where 1 "
            "(event) and 0 (censored) are expected. Name the event's codes in --positive and the "
            "censored ones in --negative.",
            code="unknown_event_codes",
        )
    return event, stray


def _further_rows(panel: Panel, follow_up: FollowUp, kept: Bools, options: Options) -> Bools:
    """A patient has one outcome, and counting it twice would narrow every interval."""
    places = np.flatnonzero(kept)
    subjects = columns.subjects_of(panel, options)[kept]
    _, first, patient = np.unique(subjects, return_index=True, return_inverse=True)
    own, firsts = follow_up[places], follow_up[places[first][patient]]
    if (differs := (own.time != firsts.time) | (own.event != firsts.event)).any():
        column = columns.subject_column(panel, options)
        names = columns.cells(panel, column, "--subject") if column else [""] * len(panel)
        patients = dict.fromkeys(names[row] or panel.sample_ids[row] for row in places[differs])
        raise BadInput(
            f"The rows of {listed(patients, 5)} differ in '{options.time}' or '{options.event}', "
            "and a patient has one outcome. Keep one row for each, or choose it with --where.",
            code="conflicting_outcomes",
        )
    further = kept.copy()
    further[places[first]] = False
    return further


def labels(panel: Panel, name: str, option: str, options: Options) -> Labels:
    """A column that sorts patients into a few levels."""
    if (column := columns.position(panel, name)) is not None:
        rows.require_no_missing_code(panel, column, options)
    found = np.array(rows.entries(panel, name, option))
    if not 0 < (count := len(levels_of(found))) <= MOST_LEVELS:
        raise BadInput(f"{option}: '{name}' has {count} levels, and must have 1 to {MOST_LEVELS}.")
    return found


def _patients(panel: Panel, follow_up: FollowUp, options: Options) -> Patients:
    outcome = {columns.position(panel, name or "") for name in (options.time, options.event)}
    factors = {columns.find(panel, name, "--categorical") for name in options.categorical}
    terms: dict[str, Floats] = {}
    for name in (*options.covariates, *options.categorical):
        column = columns.position(panel, name)
        if column is not None and column in outcome:
            raise BadInput(f"--covariates: '{name}' is the outcome.")
        if column is None or column in factors or is_text(panel, column):
            terms |= _indicators(name, labels(panel, name, "--covariates", options))
        else:
            rows.require_no_missing_code(panel, column, options)
            terms[name] = rows.numbers(panel, name, "--covariates")
    covariates = np.array(list(terms.values())).reshape(len(terms), len(panel)).T
    if not follow_up[complete(covariates)].events:
        raise BadInput(f"No patient with an event has all of {listed(options.covariates)}.")
    return Patients(
        follow_up=follow_up,
        covariates=covariates,
        terms=tuple(terms),
        subgroups={name: labels(panel, name, "--subgroups", options) for name in options.subgroups},
        stage=labels(panel, options.stage, "--stage", options) if options.stage else None,
    )


def _indicators(name: str, entries: Labels) -> dict[str, Floats]:
    """Each level against the commonest, which is the steadiest reference."""
    levels = levels_of(entries)
    reference = max(levels, key=lambda level: (entries == level).sum())
    return {
        f"{name}: {level} vs {reference}": np.where(entries == "", np.nan, entries == level)
        for level in levels
        if level != reference
    }
