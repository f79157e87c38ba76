"""The real settings, with a scratch home and none of the developer's own credentials.

TEST_DATABASE_URL and TEST_REDIS_URL run the suite on PostgreSQL and Redis.
"""

import atexit
import os
import shutil
import sys
import tempfile

for name in [name for name in os.environ if name.startswith(("COMPILEWATCH_", "GITHUB_"))]:
    del os.environ[name]
os.environ["COMPILEWATCH_HOME"] = tempfile.mkdtemp(prefix="compilewatch-tests-")
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
os.environ["REDIS_URL"] = ""
# Or each process that a test starts would compile the project again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads spin in every process that imports numpy
atexit.register(shutil.rmtree, os.environ["COMPILEWATCH_HOME"], ignore_errors=True)

from compilewatch.settings import *  # noqa: E402, F403
from compilewatch.settings import DATABASES, HOME  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # On disk, as in production: threads and live servers must see each other's writes.
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] = "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF"
else:
    DATABASES["default"]["TEST"] = {"NAME": f"test_compilewatch_{os.getpid()}"}
DATABASES["default"]["TEST"]["MIGRATE"] = False  # the tables are made in one step
