"""Alembic's entry point. The caller supplies a connection that already holds the write lock."""

from alembic import context

from panelscore.store.schema import Timestamp, metadata


def render_item(kind, item, _):
    """Write plain types, so that an old migration never depends on today's code."""
    return "sa.DateTime()" if kind == "type" and isinstance(item, Timestamp) else False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    render_as_batch=True,
    render_item=render_item,
)
context.run_migrations()
