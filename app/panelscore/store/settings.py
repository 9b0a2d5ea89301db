"""What the operator sets, through variables named PANELSCORE_*."""

import re
from pathlib import Path
from typing import Self

from platformdirs import user_data_path
from pydantic import Field, PositiveFloat, PositiveInt, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from panelscore.errors import BadInput

PREFIX = "PANELSCORE_"
# Other writers wait while a submission is stored. Storing this many samples, or half as many with
# subject or order ids, takes under a quarter of a second.
MOST_SAMPLES = 10_000

_ISSUER = r"(https://[^/\s]+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?)(/\S*)?"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default_factory=lambda: user_data_path("panelscore", appauthor=False))
    database_url: str | None = Field(default=None, repr=False)
    public_url: str | None = Field(default=None, pattern=r"^https?://[^/]+/?$")
    idle_minutes: PositiveInt = 30
    max_request_mb: PositiveInt = 128
    max_samples: int = Field(default=MOST_SAMPLES, gt=0, le=250_000)
    requests_per_second: PositiveInt = 10_000
    lock_wait_seconds: PositiveFloat = 15
    study_workers: PositiveInt | None = None
    dask_scheduler: str | None = None
    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: str | None = Field(default=None, repr=False)
    oidc_scopes: str = "openid profile email"
    oidc_roles_claim: str = "roles"
    # The values of the role claim that give each role, separated by semicolons.
    oidc_technicians: str = "technician"
    oidc_reviewers: str = "reviewer"
    oidc_admins: str = "admin"

    @model_validator(mode="after")
    def _check_single_sign_on(self) -> Self:
        given = self.oidc_issuer, self.oidc_client_id, self.oidc_client_secret
        if any(given) and not all(given):
            raise BadInput(
                f"Single sign-on needs all of {PREFIX}OIDC_ISSUER, {PREFIX}OIDC_CLIENT_ID and "
                f"{PREFIX}OIDC_CLIENT_SECRET."
            )
        if self.oidc_issuer and not re.fullmatch(_ISSUER, self.oidc_issuer):
            raise BadInput(f"{PREFIX}OIDC_ISSUER must be an address that starts with https://.")
        return self

    @property
    def sqlite_path(self) -> Path:
        return self.data_dir.expanduser() / "panelscore.db"

    def address(self, otherwise: str) -> str:
        """Return the address that links to this service start with."""
        return (self.public_url or otherwise).rstrip("/")


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        raise BadInput(f"{PREFIX}{str(fault['loc'][0]).upper()}: {fault['msg']}.") from None
