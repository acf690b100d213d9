"""Jobs as rows, for tests that run no process."""

from genetempo.services import jobs


def submit(service, project="default", **params):
    return jobs.submit(service, project, jobs.Request("simulate_modules", {}, params), jobs.Submission())
