"""An App that one process stored is used by others, and by a restored installation."""

from tests.support.builders import REPO, sha
from tests.support.product import Product

STORE = """
from ingest.github.api import manifest
manifest.convert("code")
"""


def test_a_backup_brings_back_an_app_that_only_the_secret_key_opens(product, github, tmp_path):
    github.add_repo(REPO, private=True).add_run(sha(1)).add_job()
    github.codes["code"] = {"default_permissions": github.permissions, "callback_urls": []}, "acme"
    env = github.env | {"GITHUB_TOKEN": "", "COMPILEWATCH_SECRET_KEY": "only for this test"}
    product.env |= env
    product.run("shell", "--command", STORE)
    product.run("backup", backup := tmp_path / "backup")
    restored = Product(tmp_path / "restored", **env)
    restored.run("restore", backup)
    restored.run("sync", REPO, "--days", 1)
    assert "installation" in {request.actor for request in github.requests}
    assert github.client_secret not in restored.run("export", REPO).stdout
    restored.env["COMPILEWATCH_SECRET_KEY"] = "another"
    assert "needs a token" in restored.run("sync", REPO, status=1).stderr
