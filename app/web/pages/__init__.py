"""One module for each group of pages. They read through the services, as the API does."""

from app.web.pages import boards, competition, home, jobs, ledger, reports, scores, teams

PAGE_ROUTERS = [
    group.router for group in (competition, scores, ledger, reports, boards, teams, jobs, home)
]
