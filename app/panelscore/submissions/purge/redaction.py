"""Take one subject out of panels, records and free text."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from panelscore.panels.panel import Mark, Panel
from panelscore.panels.remarks import REMARKS, remark_word
from panelscore.submissions.review.recompute import spliced
from panelscore.submissions.storage.record import SubmissionRecord

_GONE = "[erased]"
# A shorter id, such as 12, is erased only where it is in quotes. Otherwise the counts in messages
# would be erased too.
_SHORTEST_UNQUOTED = 4
# In text that people typed, ids are not quoted, and a count seldom has three digits.
_SHORTEST_TYPED = 3


class Redactor:
    """Erases `names` from texts, and the injections of `samples` from QC reports."""

    def __init__(self, names: Iterable[str], samples: Collection[str] = ()) -> None:
        self.names = sorted(set(names), key=len, reverse=True)
        self.samples = samples
        self._in_message, self._in_typed = (
            re.compile("|".join(map(partial(_as_written, shortest), self.names)) or "(?!)", re.I)
            for shortest in (_SHORTEST_UNQUOTED, _SHORTEST_TYPED)
        )

    def text(self, message: str) -> str:
        return self._in_message.sub(_GONE, message)

    def typed(self, reason: str) -> str:
        return self._in_typed.sub(_GONE, reason)

    def flag(self, flag: dict[str, Any]) -> dict[str, Any]:
        quotes_reviewer = flag["code"] in ("qc_accepted", "qc_excluded")
        return flag | {"message": (self.typed if quotes_reviewer else self.text)(flag["message"])}

    def panel(self, panel: Panel, rows: Sequence[int], first_result: int) -> Panel:
        """Empty these rows. They stay, so that every other sample keeps its place and its batch."""
        part, blank = panel.take(rows), [""] * len(rows)
        emptied = replace(
            part,
            sample_ids=[f"erased-{first_result + row}" for row in rows],
            values=part.values * np.nan,
            marks=np.full_like(part.marks, Mark.NOT_MEASURED),
            texts=dict.fromkeys(part.texts, blank),
            details={name: cells for name, cells in part.details.items() if name == "batch_id"},
            standards=None if part.standards is None else part.standards * np.nan,
        )
        return replace(spliced(panel, rows, emptied), notes=tuple(map(self.text, panel.notes)))

    def notes(self, panel: Panel, unused: Collection[str]) -> Panel:
        """Erase the ids from the columns that no score depends on, such as a comment."""
        is_free = [
            column.name in unused or (column.gives_detail and remark_word(column.name))
            for column in panel.columns
        ]
        texts = {
            at: list(map(self.text, cells)) if is_free[at] else cells
            for at, cells in panel.texts.items()
        }
        details = {
            name: list(map(self.text, cells)) if name == REMARKS else cells
            for name, cells in panel.details.items()
        }
        return replace(panel, texts=texts, details=details)

    def controls(self, panel: Panel) -> Panel:
        ids = enumerate(panel.sample_ids)
        return panel.take([row for row, sample_id in ids if sample_id not in self.samples])

    def record(
        self, record: SubmissionRecord, rows: Sequence[int], samples: int
    ) -> SubmissionRecord:
        choices = dict(record.choices)
        for name in {"roles", "excluded", "accepted"} & choices.keys():
            redact = self._texts if name == "accepted" else self._without
            choices[name] = redact(choices[name])
        reason = record.reason and (_GONE if len(rows) == samples else self.typed(record.reason))
        theirs = set(rows)
        context = record.context and [
            None if row in theirs else entry for row, entry in enumerate(record.context)
        ]
        return record._replace(
            choices=choices,
            reason=reason,
            context=context,
            ignored=[_GONE if name in self.samples else self.text(name) for name in record.ignored],
            notes=list(map(self.text, record.notes)),
            batches=list(map(self._batch, record.batches)),
        )

    def _batch(self, batch: dict[str, Any]) -> dict[str, Any]:
        findings = []
        for finding in batch["findings"]:
            chart = finding["chart"]
            title = _GONE if self._is_theirs(chart["title"]) else self.text(chart["title"])
            points = [point for point in chart["points"] if not self._is_theirs(point["label"])]
            redacted = {
                "message": self.text(finding["message"]),
                "injections": [name for name in finding["injections"] if not self._is_theirs(name)],
                "chart": chart | {"title": title, "points": points},
            }
            findings.append(finding | redacted)
        scores = batch.get("control_scores", {})
        batch = batch | {key: self.text(batch[key]) for key in batch.keys() & {"advice"}}
        if scores:
            batch["control_scores"] = {k: scores[k] for k in scores if not self._is_theirs(k)}
        return batch | {
            "controls": self._without(batch["controls"]),
            "excluded": self._without(batch["excluded"]),
            "accepted": batch["accepted"] and self.typed(batch["accepted"]),
            "findings": findings,
        }

    def _texts(self, entries: dict[str, str]) -> dict[str, str]:
        return {key: self.typed(text) for key, text in entries.items()}

    def _without(self, by_injection: dict[str, str]) -> dict[str, str]:
        return self._texts({k: text for k, text in by_injection.items() if not self._is_theirs(k)})

    def _is_theirs(self, label: str) -> bool:
        """Say whether an injection is the subject's. A repeat is labelled 'ID #2'."""
        label = label.removesuffix(" (sent earlier)")
        return label in self.samples or label.rpartition(" #")[0] in self.samples


def _as_written(shortest: int, name: str) -> str:
    if len(name) >= shortest or re.fullmatch(r"[^\W\d]+\d+", name):
        return rf"(?<![^\W_]){re.escape(name)}(?![^\W_])"
    return rf"(?<='){re.escape(name)}(?='| #)"
