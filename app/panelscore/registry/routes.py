from panelscore.registry import api, pages, settings_pages
from panelscore.registry.checks import check_revisions, check_versions
from panelscore.registry.shipped import seed

routers = [api.router, pages.router, settings_pages.router]
on_start = [seed]
audit_checks = [check_versions, check_revisions]
