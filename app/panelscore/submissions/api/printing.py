from typing import Any

from fastapi import APIRouter, Response

from panelscore.serving.dependencies import Db
from panelscore.serving.responses import download
from panelscore.submissions.api.access import PREFIX, Number, Reader
from panelscore.submissions.printing import PDF, export_batch, export_sample

_SERVES_PDF: dict[int | str, dict[str, Any]] = {200: {"content": {PDF: {}}}}

router = APIRouter(
    prefix=PREFIX, tags=["Results"], default_response_class=Response, responses=_SERVES_PDF
)


@router.get("/results/{id}/report.pdf")
def download_sample_report(id: Number, actor: Reader, database: Db) -> Response:
    """One page for one sample, in its present state."""
    return download(*export_sample(database, actor, id))


@router.get("/submissions/{id}/report.pdf")
def download_batch_report(
    id: Number, actor: Reader, database: Db, batch_id: str | None = None
) -> Response:
    """Every result of the submission, or of one of its batches, with the QC."""
    return download(*export_batch(database, actor, id, batch_id))
