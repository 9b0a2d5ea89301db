from sqlalchemy import (
    Boolean,
    Column,
    ForeignKey,
    Index,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    text,
)

from panelscore.store.schema import Id, Json, Timestamp, metadata

bundles = Table(
    "model_bundles",
    metadata,
    Column("sha256", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# A version is never deleted, so that every result can be recomputed.
versions = Table(
    "model_versions",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("sha256", Text, ForeignKey(bundles.c.sha256), nullable=False),
    Column("added_at", Timestamp, nullable=False),
    Column("added_by", Text, nullable=False),
    Column("active", Boolean, nullable=False),
    Column("retired", Boolean, nullable=False),
    # The audit event of its latest activation, which orders versions for rolling back.
    Column("activation", Id),
    UniqueConstraint("name", "version"),
)
Index(
    "uq_model_versions_active",
    versions.c.name,
    unique=True,
    sqlite_where=text("active"),
    postgresql_where=text("active"),
)

# Append-only. A version's latest revision is the one in force.
revisions = Table(
    "model_settings",
    metadata,
    Column("id", Id, primary_key=True),
    Column("version_id", Id, ForeignKey(versions.c.id), nullable=False),
    Column("settings", Json, nullable=False),
    Index(None, "version_id", "id"),
)

validations = Table(
    "model_validations",
    metadata,
    Column("id", Id, primary_key=True),
    Column("version_id", Id, ForeignKey(versions.c.id), nullable=False, index=True),
    Column("at", Timestamp, nullable=False),
    Column("by", Text, nullable=False),
    Column("cohort", Text, nullable=False),
    Column("performance", Json, nullable=False),
    Column("link", Text),
)
