"""Browser sessions, kept on the server so that they can be ended there."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from panelscore.accounts import tables, users
from panelscore.accounts.credentials import new_token, token_hash
from panelscore.accounts.tables import sessions
from panelscore.audit.actor import Actor
from panelscore.audit.trail import EventType, record
from panelscore.store.schema import now

SIGNED_IN = EventType("user.signed_in", "Signed in")
SIGNED_OUT = EventType("user.signed_out", "Signed out")

LONGEST = timedelta(hours=12)


@dataclass(frozen=True)
class Session:
    actor: Actor
    started_at: datetime
    seen_at: datetime

    def is_live(self, idle: timedelta) -> bool:
        return now() < min(self.seen_at + idle, self.started_at + LONGEST)


def start(connection: Connection, user: users.User, address: str) -> str:
    """Sign a user in, and return the token for their cookie."""
    token, moment = new_token(), now()
    connection.execute(sessions.delete().where(sessions.c.created_at < moment - LONGEST))
    connection.execute(
        sessions.insert().values(
            token_hash=token_hash(token), user_id=user.id, created_at=moment, seen_at=moment
        )
    )
    this_user = tables.users.update().where(tables.users.c.id == user.id)
    connection.execute(this_user.values(signed_in_at=moment))
    actor = users.actor_for(user)
    record(connection, SIGNED_IN, actor, actor.ref, {"address": address})
    return token


def find(connection: Connection, hashed: str) -> Session | None:
    query = select(tables.users, sessions.c.created_at.label("started_at"), sessions.c.seen_at)
    query = query.join(sessions).where(sessions.c.token_hash == hashed, tables.users.c.active)
    row = connection.execute(query).first()
    return Session(users.actor_for(row), row.started_at, row.seen_at) if row else None


def touch(connection: Connection, hashed: str) -> None:
    update = sessions.update().where(sessions.c.token_hash == hashed)
    connection.execute(update.values(seen_at=now()))


def end(connection: Connection, actor: Actor, token: str) -> None:
    connection.execute(sessions.delete().where(sessions.c.token_hash == token_hash(token)))
    record(connection, SIGNED_OUT, actor, actor.ref)
