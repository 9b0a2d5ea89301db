"""`panelscore worker`."""

import typer

commands = typer.Typer()


@commands.command()
def worker() -> None:
    """Run studies and deliveries, for a server that was started with --no-worker."""
    from panelscore.web.worker import work

    work()
