"""Who may change things through the admin interface."""

import pytest

pytestmark = pytest.mark.differs

RELOAD = "/plugins/reload?name=round_robin&force"
TOKEN = "correct-horse"


@pytest.fixture(scope="module")
def proxy(shared_rig):
    token_file = shared_rig.path("token")
    token_file.write_text(f"{TOKEN}\n")
    return shared_rig.site(args=["--admin-token-file", token_file]).proxy


def attempt(proxy, headers, method="POST"):
    """Asks for a reload, and checks that it happened only if the answer says so."""
    before = proxy.plugins()["round_robin"]["generation"]
    response = proxy.admin(RELOAD, method, headers)
    reloaded = proxy.plugins()["round_robin"]["generation"] != before
    assert reloaded == (response.status == 200)
    return response


def test_local_post_needs_no_token(proxy):
    assert attempt(proxy, {}).status == 200


def test_changes_need_post(proxy):
    assert attempt(proxy, {}, "GET").status == 405


def test_own_origin_is_allowed(proxy):
    assert attempt(proxy, {"origin": f"http://{proxy.admin_address}"}).status == 200


@pytest.mark.parametrize("origin", ["http://other.test", "http://127.0.0.1:1", "null"])
def test_other_origins_are_refused(proxy, origin):
    response = attempt(proxy, {"origin": origin})

    assert response.status == 403
    assert "--admin-token-file" in response.text


@pytest.mark.parametrize(
    "forwarded", [{"x-forwarded-for": "127.0.0.1"}, {"x-forwarded-proto": "http"}], ids=str
)
def test_proxied_requests_need_the_token(proxy, forwarded):
    refused = attempt(proxy, forwarded)
    assert refused.status == 403
    assert "--admin-token-file" in refused.text

    for token, status in [(TOKEN, 200), (TOKEN[:-1], 403), (TOKEN + "x", 403), ("", 403)]:
        headers = forwarded | {"authorization": f"Bearer {token}"}
        assert attempt(proxy, headers).status == status, token


def test_no_token_passes_when_none_is_configured(rig):
    headers = {"x-forwarded-for": "127.0.0.1", "authorization": "Bearer "}

    assert attempt(rig.site().proxy, headers).status == 403


def test_reading_is_open(proxy):
    assert proxy.admin("/stats", headers={"x-forwarded-for": "203.0.113.7"}).status == 200
