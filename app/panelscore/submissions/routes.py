from panelscore.submissions import verify
from panelscore.submissions.api import reading, reviewing, submitting

# The busiest route comes first, as routes are tried in order.
routers = [submitting.router, reading.router, reviewing.router]
audit_checks = [verify.check]
