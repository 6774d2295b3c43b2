"""Assertions that many tests make."""


def refused(response, status, *causes):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    for cause in causes:
        assert cause in response.json()["detail"]
