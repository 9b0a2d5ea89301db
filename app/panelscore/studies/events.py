"""The audit events of studies. A file's name may hold a sample's id, so none is recorded."""

from panelscore.audit.trail import EventType

UPLOADED = EventType("cohort.uploaded", "Cohort uploaded")
COHORT_DELETED = EventType("cohort.deleted", "Cohort deleted")
STARTED = EventType("study.started", "Study started")
FINISHED = EventType("study.finished", "Study finished")
FAILED = EventType("study.failed", "Study failed")
CANCELLED = EventType("study.cancelled", "Study cancelled")
EXPORTED = EventType("study.exported", "Study's file downloaded")
DELETED = EventType("study.deleted", "Study deleted")


def of_cohort(cohort_id: int) -> str:
    return f"cohort:{cohort_id}"


def of_study(study_id: int) -> str:
    return f"study:{study_id}"
