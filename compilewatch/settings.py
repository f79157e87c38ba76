from datetime import timedelta
from pathlib import Path
from typing import Any

import dj_database_url

from compilewatch import config
from compilewatch.web import hosts
from ingest import limits

HOME = config.home()
SECRET_KEY = config.secret_key(HOME)
DEBUG = False

PUBLIC_URL = hosts.public_url()
REDIS_URL = config.redis_url()
GITHUB_API_URL = config.GITHUB_API_URL.url("https", "http")
GITHUB_TOKEN = config.GITHUB_TOKEN.text()
GITHUB_APP_ID = config.GITHUB_APP_ID.text()
GITHUB_APP_PRIVATE_KEY = config.GITHUB_APP_PRIVATE_KEY.text()
GITHUB_APP_CLIENT_ID = config.GITHUB_APP_CLIENT_ID.text()
GITHUB_APP_CLIENT_SECRET = config.GITHUB_APP_CLIENT_SECRET.text()
GITHUB_WEBHOOK_SECRET = config.GITHUB_WEBHOOK_SECRET.text()
POLL_SECONDS = config.POLL_SECONDS.number()
LEASE_SECONDS = config.LEASE_SECONDS.number()
WORKERS = config.WORKERS.number()
RETENTION_DAYS = config.RETENTION_DAYS.number(least=0)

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
    "axes",
    # Its GitHub provider is left to the URL map, like the admin's modules.
    "allauth.account",
    "allauth.socialaccount",
]

MIDDLEWARE = [
    "compilewatch.web.middleware.entrance",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "compilewatch.web.availability.Availability",
    "dashboard.middleware.content_security_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "compilewatch.web.github_access.middleware",
    "dashboard.audience.middleware",
    "dashboard.drafts.keep_refused_forms",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "compilewatch.urls"
WSGI_APPLICATION = "compilewatch.wsgi.application"
ALLOWED_HOSTS = hosts.allowed_hosts(PUBLIC_URL)
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
DATA_UPLOAD_MAX_NUMBER_FILES = limits.MAX_FILES_PER_UPLOAD

# The web server speaks plain HTTP, so an https address means that a proxy stands in front of it.
_BEHIND_TLS = PUBLIC_URL.startswith("https:")
PROXIES = config.PROXIES.number(least=0) if config.PROXIES.text() else int(_BEHIND_TLS)
if _BEHIND_TLS:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = PUBLIC_URL.removeprefix("https://")
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS = 30 * 86_400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "/"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
    "compilewatch.web.github_access.WritersTriage",
]
ACCOUNT_EMAIL_VERIFICATION = "none"
SOCIALACCOUNT_ADAPTER = "compilewatch.web.github_login.SignIn"
SOCIALACCOUNT_QUERY_EMAIL = False
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"} for name in ("MinimumLength", "CommonPassword")
]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_ENABLE_ADMIN = False
AXES_HANDLER = "compilewatch.web.logins.Handler"
AXES_CLIENT_IP_CALLABLE = "compilewatch.web.logins.client_address"
AXES_USERNAME_CALLABLE = "compilewatch.web.logins.login_name"
AXES_LOCKOUT_CALLABLE = "compilewatch.web.logins.locked_out"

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
                "dashboard.drafts.context",
            ]
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

DATABASES: dict[str, Any]
if _database_url := config.database_url():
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
