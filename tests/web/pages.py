"""Fetching the dashboard's pages without a browser."""

from contextlib import contextmanager

import httpx

from tests.support import expect

SECTIONS = (
    "",
    "/probes",
    "/submissions",
    "/blends",
    "/models",
    "/jobs",
    "/data",
    "/task",
    "/finals",
    "/teams",
)


@contextmanager
def signed_in(service, token):
    with httpx.Client(base_url=service.url, trust_env=False) as browser:
        expect(browser.post("/sign-in", headers={"Authorization": f"Bearer {token}"}), 204)
        yield browser


def html(browser, path):
    response = browser.get(path)
    assert response.status_code == 200, response.text
    assert "default-src 'none'" in response.headers["content-security-policy"]
    return response.text
