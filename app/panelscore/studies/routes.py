from panelscore.studies import cohort_pages, holding, planning_pages, study_pages
from panelscore.submissions import purge

routers = [cohort_pages.router, planning_pages.router, study_pages.router]

purge.finders.append(holding.holders)
