from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url

from compilewatch import config

HOME = config.home()
SECRET_KEY = config.secret_key(HOME)
DEBUG = False

PUBLIC_URL = config.URL.url("https", "http")
REDIS_URL = config.REDIS_URL.url("redis", "rediss")
GITHUB_API_URL = config.GITHUB_API_URL.url("https", "http")
GITHUB_TOKEN = config.GITHUB_TOKEN.text()
GITHUB_APP_ID = config.GITHUB_APP_ID.text()
GITHUB_APP_PRIVATE_KEY = config.GITHUB_APP_PRIVATE_KEY.text()
GITHUB_WEBHOOK_SECRET = config.GITHUB_WEBHOOK_SECRET.text()
POLL_SECONDS = config.POLL_SECONDS.number()
LEASE_SECONDS = config.LEASE_SECONDS.number()
WORKERS = config.WORKERS.number()

INSTALLED_APPS = [
    "compilewatch",
    "dashboard",
    "ingest",
    # Admin modules are loaded by the URL map, so that commands and workers do not pay for them.
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]

ROOT_URLCONF = "compilewatch.urls"
WSGI_APPLICATION = "compilewatch.wsgi.application"
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *filter(None, [urlsplit(PUBLIC_URL).hostname])]
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "/"

# A wheel has templates/ and static/ inside this package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

DATABASES: dict[str, Any]
if _database_url := config.DATABASE_URL.url("postgresql", "postgres"):
    DATABASES = {"default": dj_database_url.parse(_database_url, conn_max_age=600, conn_health_checks=True)}
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": HOME / "compilewatch.sqlite3",
            "CONN_MAX_AGE": 600,
            # A writer takes the lock when it begins, so it queues and never fails halfway.
            "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 60},
        }
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

TIME_ZONE = "UTC"
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}},
}
