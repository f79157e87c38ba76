"""Every setting that comes from the environment, declared once."""

import os
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit


class SettingError(Exception):
    """A setting has a value that cannot work. The message names the fix."""


@dataclass(frozen=True)
class Setting:
    name: str
    default: str = ""

    def text(self) -> str:
        """`NAME_FILE` stands in for `NAME`, so that secrets can be mounted as files."""
        if path := os.environ.get(f"{self.name}_FILE"):
            try:
                return Path(path).read_text("utf-8-sig").strip()
            except (OSError, UnicodeError) as error:
                raise SettingError(f"{self.name}_FILE must name a readable text file: {error}") from None
        return os.environ.get(self.name, "").strip() or self.default

    def number(self, least: int = 1) -> int:
        text = self.text()
        if not text.isdecimal() or int(text) < least:
            raise SettingError(f"{self.name} must be a whole number of {least} or more, not {text!r}.")
        return int(text)

    def url(self, *schemes: str) -> str:
        """The value is never quoted in the error: addresses often hold passwords."""
        text = self.text()
        try:
            parts = urlsplit(text)
            valid = parts.scheme in schemes and parts.port != 0 and bool(parts.hostname or "http" not in schemes)
        except ValueError:
            valid = False
        if text and not valid:
            hint = " Percent-encode any /, ? or # in its password." if "@" in text else ""
            starts = " or ".join(f"{scheme}://" for scheme in schemes)
            raise SettingError(f"{self.name} must be a full address that starts with {starts}.{hint}")
        return text.rstrip("/")


HOME = Setting("COMPILEWATCH_HOME")
SECRET_KEY = Setting("COMPILEWATCH_SECRET_KEY")
URL = Setting("COMPILEWATCH_URL")
TOKEN = Setting("COMPILEWATCH_TOKEN")  # only for `upload`
ALLOWED_HOSTS = Setting("COMPILEWATCH_ALLOWED_HOSTS")
PROXIES = Setting("COMPILEWATCH_PROXIES")  # default: 1 with an https address, else 0
DATABASE_URL = Setting("DATABASE_URL")
REDIS_URL = Setting("REDIS_URL")
GITHUB_API_URL = Setting("GITHUB_API_URL", "https://api.github.com")
GITHUB_TOKEN = Setting("GITHUB_TOKEN")
GITHUB_APP_ID = Setting("GITHUB_APP_ID")
GITHUB_APP_PRIVATE_KEY = Setting("GITHUB_APP_PRIVATE_KEY")
GITHUB_APP_CLIENT_ID = Setting("GITHUB_APP_CLIENT_ID")
GITHUB_APP_CLIENT_SECRET = Setting("GITHUB_APP_CLIENT_SECRET")
GITHUB_WEBHOOK_SECRET = Setting("GITHUB_WEBHOOK_SECRET")
POLL_SECONDS = Setting("COMPILEWATCH_POLL_SECONDS", "120")
LEASE_SECONDS = Setting("COMPILEWATCH_LEASE_SECONDS", "30")
WORKERS = Setting("COMPILEWATCH_WORKERS", "2")
RETENTION_DAYS = Setting("COMPILEWATCH_RETENTION_DAYS", "0")  # 0 keeps everything


def database_url() -> str:
    url = DATABASE_URL.url("postgresql", "postgres")
    if url and not urlsplit(url).path and "service=" not in url:
        raise SettingError(f"{DATABASE_URL.name} must name a database, as in postgresql://HOST/compilewatch.")
    return url


def redis_url() -> str:
    url = REDIS_URL.url("redis", "rediss")
    if not re.fullmatch(r"(/[0-9]+)?", urlsplit(url).path):
        raise SettingError(f"{REDIS_URL.name} must end in a database's number or none, as in redis://HOST:6379/0.")
    return url


def check_github_credentials() -> None:
    """Only for `serve`: the commands that never call GitHub may run where these names mean something else."""
    if bool(GITHUB_APP_ID.text()) != bool(GITHUB_APP_PRIVATE_KEY.text()):
        raise SettingError(f"Set both {GITHUB_APP_ID.name} and {GITHUB_APP_PRIVATE_KEY.name}, or neither.")
    if not re.fullmatch(r"[!-~]*", GITHUB_TOKEN.text()):
        raise SettingError(f"{GITHUB_TOKEN.name} must be the token alone, with no spaces or line breaks.")


def home() -> Path:
    from platformdirs import user_data_path

    folder = Path(HOME.text() or user_data_path("compilewatch")).expanduser().absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SettingError(f"{HOME.name} must be a folder that this user can write to: {error}") from None
    return folder


def secret_key(folder: Path) -> str:
    if given := SECRET_KEY.text():
        return given
    path = folder / "secret-key"
    if not path.exists():
        # Linking a finished file means that two first starts agree on one key, and neither reads half of it.
        draft = folder / f"secret-key.{os.getpid()}"
        try:
            draft.touch(0o600)
            draft.write_text(secrets.token_urlsafe(48))
            os.link(draft, path)
        except FileExistsError:
            pass
        except OSError as error:
            raise SettingError(f"Cannot write to {folder}: {error}. Set {HOME.name} or {SECRET_KEY.name}.") from None
        finally:
            draft.unlink(missing_ok=True)
    return path.read_text().strip()
