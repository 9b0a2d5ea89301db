from panelscore.monitoring import api, outcomes, pages
from panelscore.submissions import purge

routers = [api.router, pages.router]
purge.erasers.append(outcomes.erase)
