"""Submit the samples of a FHIR Bundle or an HL7 message."""

from collections.abc import Callable
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from panelscore.audit.actor import Actor
from panelscore.errors import Refusal
from panelscore.lims.inbound import order_codes
from panelscore.lims.inbound.message import Message
from panelscore.lims.inbound.panel import to_panel
from panelscore.panels.choices import Choices
from panelscore.panels.limits import MEGABYTE, check_specimens
from panelscore.registry import current
from panelscore.store.database import Database
from panelscore.submissions import service
from panelscore.submissions.intake.drafts import Intake, Retry
from panelscore.submissions.intake.retries import first_answer
from panelscore.submissions.storage.entities import File, Stored

MOST_BYTES = 64 * MEGABYTE


class MessageOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    model: Annotated[str, Field(description="For orders whose code picks no model.")] = ""
    version: Annotated[str, Field(description="Pin a version of the model.")] = ""
    practice: Annotated[bool, Field(description="Keep it out of counts, feeds and review.")] = False
    batch_id: Annotated[str, Field(description="The batch, whose controls it shares.")] = ""
    confirmed: Annotated[list[str], Field(description="Analytes whose level you checked.")] = []

    @property
    def as_asked(self) -> bytes:
        """Return the given options as bytes, to compare them with those of a retry."""
        return self.model_dump_json(exclude_defaults=True).encode()


def receive(
    database: Database,
    actor: Actor,
    file: File,
    read: Callable[[], Message],
    options: MessageOptions,
    retry: Retry | None,
) -> Stored:
    """Read a message, pick its model, and submit its samples."""
    try:
        message = read()
        check_specimens(len(message.specimens), database.most_samples)
        with database.read() as connection:
            codes = order_codes.catalogue(connection)
            name = options.model or order_codes.pick_model(message, codes)
            deployed = current.current(connection, name, options.version or None)
        panel, context, people = to_panel(message, deployed, codes, bool(options.model))
    except Refusal:
        if first := first_answer(database, retry):
            return first
        raise
    intake = Intake(
        actor,
        deployed,
        panel.in_batch(options.batch_id),
        Choices(confirmed=tuple(options.confirmed)),
        [file],
        practice=options.practice or message.is_test_data,
        retry=retry,
        context=context,
        demographics=people,
    )
    # The parsed message is far larger than the file. It is freed piece by piece, since freeing it
    # all at once would keep other threads waiting.
    for specimen in message.specimens:
        specimen.readings.clear()
    del message
    return service.submit(database, intake)
