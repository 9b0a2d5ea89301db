"""Submit samples.

The browser, REST, FHIR, HL7 and the command line all submit through this module. A submission is
checked, scored, stored and audited before its caller gets it back.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import orjson
from fastapi.concurrency import run_in_threadpool

from panelscore.audit.actor import Actor
from panelscore.errors import BadInput, Conflict, Refusal
from panelscore.panels.matching.specimens import in_models_words
from panelscore.panels.readers.json_input import read_json
from panelscore.registry.current import Deployed, current
from panelscore.scoring.new_input import check_new_input
from panelscore.scoring.score import score
from panelscore.store.database import Database
from panelscore.submissions import schemas
from panelscore.submissions.exports import result_json
from panelscore.submissions.intake.drafts import Intake, Retry, draft, retry_of
from panelscore.submissions.intake.limits import check_limits
from panelscore.submissions.intake.request_fields import SubmitOptions
from panelscore.submissions.intake.retries import first_answer
from panelscore.submissions.intake.saved_answers.reading import FileReading
from panelscore.submissions.intake.shared_controls import shared_controls_of
from panelscore.submissions.review.delta import read_ahead
from panelscore.submissions.review.in_parts import release_by_rule
from panelscore.submissions.storage.entities import File, Stored
from panelscore.submissions.storage.write import store_many, write_for

# A larger body is handled on a thread of its own, so that it does not delay the small requests that
# share a commit.
_MOST_GROUPED_BYTES, _MOST_GROUPED_LISTS = 1_000_000, 1000


class RestSubmission(NamedTuple):
    """What a caller sent over REST. A JSON body counts as the one file."""

    actor: Actor
    model: str
    files: Sequence[File]
    is_upload: bool
    options: SubmitOptions
    idempotency_key: str | None


def submit(database: Database, intake: Intake) -> Stored:
    """Score and store samples. A retry gets its first answer instead."""
    try:
        return _unless_retry(*_score_and_store(database, [intake]))
    except Refusal:
        if first := first_answer(database, intake.retry):
            return first
        raise


async def submit_over_rest(database: Database, sent: RestSubmission) -> Stored:
    """Read, score and store samples. Small JSON bodies that arrive together share one commit."""
    try:
        if sent.is_upload:
            return await run_in_threadpool(_submit_files, database, sent)
        if _is_long(sent.files[0].content):
            return _unless_retry(*await run_in_threadpool(_submit_json, database, [sent]))
        return _unless_retry(await database.run_grouped(_submit_json, sent))
    except Refusal:
        if first := await run_in_threadpool(lambda: first_answer(database, _retry(sent))):
            return first
        raise


def as_answer(stored: Stored) -> schemas.Submission:
    return schemas.Submission.model_validate(result_json.public_submission(stored))


def _is_long(body: bytes) -> bool:
    if len(body) > _MOST_GROUPED_BYTES:
        return True
    return body.count(b"[") + body.count(b"{") > _MOST_GROUPED_LISTS


def _score_and_store(database: Database, intakes: list[Intake]) -> list[Stored | None]:
    """Score the intakes and store them all in one commit. An intake that is a retry gives None."""
    intakes = [_checked(intake, database.most_samples) for intake in intakes]
    shared = shared_controls_of(database, intakes)
    scored = [
        score(each.panel, each.deployed.model, each.deployed.settings, each.choices, controls)
        for each, (_, controls) in zip(intakes, shared, strict=True)
    ]
    drafts = list(map(draft, intakes, scored, (sources for sources, _ in shared)))
    history = read_ahead(database, drafts)
    with write_for(database, drafts) as connection:
        stored = store_many(connection, drafts, history)
    return [each and release_by_rule(database, each) for each in stored]


def _checked(intake: Intake, most_samples: int) -> Intake:
    """Refuse a bad input, and spell its specimen types as the model does."""
    model = intake.deployed.model
    check_limits(intake.panel, most_samples)
    check_new_input(intake.panel, intake.choices, model, intake.deployed.settings)
    panel = in_models_words(intake.panel, model.manifest.card.specimen_type)
    return intake if panel is intake.panel else replace(intake, panel=panel)


def _unless_retry(stored: Stored | None) -> Stored:
    """Return `stored`. None means a retry, and raises Conflict so that the caller replays it."""
    if stored is None:
        raise Conflict("The submission that this request repeats is no longer there.")
    return stored


def _submit_files(database: Database, sent: RestSubmission) -> Stored:
    options = sent.options
    with database.read() as connection:
        deployed = current(connection, sent.model, options.version)
    reading = FileReading(database, sent.files, options.choices(), deployed)
    intake = reading.intake(sent.actor, options.batch_id)
    intake = replace(intake, practice=options.practice, retry=_retry(sent))
    stored = _unless_retry(*_score_and_store(database, [intake]))
    if options.remember:
        reading.save(sent.actor)
    return stored


def _submit_json(database: Database, group: list[RestSubmission]) -> list[Stored | None]:
    wanted = [(sent.model, sent.options.version) for sent in group]
    with database.read() as connection:
        deployed = {key: current(connection, *key) for key in set(wanted)}
    intakes = [
        _from_json(sent, deployed[key], database.most_samples)
        for sent, key in zip(group, wanted, strict=True)
    ]
    return _score_and_store(database, intakes)


def _from_json(sent: RestSubmission, deployed: Deployed, most_samples: int) -> Intake:
    options, choices = sent.options, sent.options.choices()
    if options.remember:
        raise BadInput("'remember' saves answers for a file's header, and a JSON body has none.")
    panel = read_json(sent.files[0].content, most_samples).in_batch(options.batch_id)
    retry = _retry(sent)
    return Intake(
        sent.actor, deployed, panel, choices, sent.files, practice=options.practice, retry=retry
    )


def _retry(sent: RestSubmission) -> Retry | None:
    if sent.idempotency_key is None:
        return None
    asked = orjson.dumps([sent.model, sent.options.model_dump(exclude_defaults=True)])
    return retry_of(sent.actor, sent.idempotency_key, asked, *(file.content for file in sent.files))
