import requests

PUBLIC = "compilewatch.example.com"


def test_behind_a_tls_proxy(product, github):
    product.env |= {"COMPILEWATCH_URL": f"https://{PUBLIC}", "DJANGO_SUPERUSER_PASSWORD": "a long password"}
    assert "no issues (0 silenced)" in product.run("check", "--deploy", "--fail-level", "WARNING").stdout
    product.run("createsuperuser", "--noinput", "--username", "admin", "--email", "admin@example.com")
    with product.serve() as server:

        def get(path, **headers):
            return server.get(path, headers=headers, allow_redirects=False)

        assert get("/healthz", Host="10.1.2.3:8000", **{"X-Forwarded-Proto": "http"}).text == "ok\n"
        assert "COMPILEWATCH_URL" in get("/", Host="elsewhere.example").text
        plain = get("/status/", Host=PUBLIC, **{"X-Forwarded-Proto": "http"})
        assert plain.headers["Location"] == f"https://{PUBLIC}/status/"

        # The barest proxy: it passes on neither the host nor the scheme.
        form = get("/accounts/login/")
        assert "Strict-Transport-Security" in form.headers
        csrf = form.cookies["csrftoken"]
        logged_in = requests.post(
            f"{server.url}/accounts/login/",
            {"username": "admin", "password": "a long password", "csrfmiddlewaretoken": csrf},
            headers={"Origin": f"https://{PUBLIC}", "Cookie": f"csrftoken={csrf}"},
            allow_redirects=False,
            timeout=30,
        )
        assert {cookie.name: cookie.secure for cookie in logged_in.cookies}["sessionid"]
