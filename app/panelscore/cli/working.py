"""Workers and a progress bar for a long command."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from joblib import cpu_count, parallel_config
from rich import progress as bars
from rich.console import Console

from panelscore.cli.output import warn
from panelscore.cli.tables import printable
from panelscore.training.progress import Progress, Step

# Each worker holds its own copy of the libraries, and a run has six fits to share out.
MOST_WORKERS = 6


@contextmanager
def working(workers: int | None) -> Iterator[Progress]:
    with parallel_config(n_jobs=workers or min(cpu_count(), MOST_WORKERS)):
        if not sys.stderr.isatty():
            yield _log
            return
        columns = (
            bars.SpinnerColumn(),
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeElapsedColumn(),
            bars.TextColumn("{task.fields[left]}"),
        )
        with bars.Progress(*columns, console=Console(stderr=True), transient=True) as display:
            bar = display.add_task("Reading", total=None, left="")
            yield lambda step: display.update(
                bar,
                description=printable(step.stage),
                completed=step.done,
                total=step.total,
                left=_time_left(step),
            )


def _log(step: Step) -> None:
    """At most some ten lines a stage, for a log file."""
    if step.done % max(step.total // 10, 1) == 0 or step.done == step.total:
        warn(f"{printable(step.stage)}: {step.done}/{step.total} {_time_left(step)}".strip())


def _time_left(step: Step) -> str:
    if not (seconds := step.seconds_left):
        return ""
    return f"(about {seconds / 60:.0f} min left)" if seconds > 90 else f"({seconds:.0f} s left)"
