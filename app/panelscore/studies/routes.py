from panelscore.studies import cohort_pages, holding, planning_pages, study_pages
from panelscore.submissions import holders

routers = [cohort_pages.router, planning_pages.router, study_pages.router]

holders.finders.append(holding.holders)
