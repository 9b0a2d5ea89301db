from panelscore.submissions import uploads, verify
from panelscore.submissions.api import reading, reviewing, submitting
from panelscore.submissions.pages import lists, typing_in, uploading, viewing
from panelscore.submissions.pages import reviewing as review_forms

_API = (submitting, reading, reviewing)
_PAGES = (uploading, typing_in, viewing, lists, review_forms)

routers = [module.router for module in (*_API, *_PAGES)]
busiest = [submitting.submit_samples]
on_start = [uploads.drop_expired]
audit_checks = [verify.check]
