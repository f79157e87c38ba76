"""The address at which the server is reached. Settings import this, so it imports no Django."""

import os
import re
from urllib.parse import urlsplit

from compilewatch import config

_LOOPBACK = ["127.0.0.1", "localhost", "[::1]"]
_EVERY_INTERFACE = ("", "0.0.0.0", "::")
_HOST = re.compile(r"\*|[a-z0-9.-]+|\[[0-9a-f:.]+\]")


def public_url() -> str:
    """As a browser writes an origin: in lower case, and without a default port."""
    text = config.URL.url("https", "http")
    if not text:
        return ""
    parts = urlsplit(text)
    host = _bracketed(parts.hostname or "")
    if parts.path or parts.query or parts.fragment or "@" in parts.netloc or host == "*" or not _HOST.fullmatch(host):
        raise config.SettingError(
            f"{config.URL.name} must be a scheme, an ASCII host name and at most a port, such as "
            "https://compilewatch.example.com. compilewatch cannot be served below a path."
        )
    is_default = parts.port in (None, 443 if parts.scheme == "https" else 80)
    return f"{parts.scheme}://{host}{'' if is_default else f':{parts.port}'}"


def allowed_hosts(url: str) -> list[str]:
    listed = config.ALLOWED_HOSTS.text().lower().replace(",", " ").split()
    if wrong := [host for host in listed if not _HOST.fullmatch(host)]:
        raise config.SettingError(
            f"{config.ALLOWED_HOSTS.name} must list host names with no scheme or port, not {wrong[0]!r}."
        )
    return [*_LOOPBACK, *filter(None, [_bracketed(urlsplit(url).hostname or "")]), *listed]


def allow_in_children(*listening_on: str) -> None:
    """Lets the processes of `serve` answer to the names it listens on.

    On every interface it cannot know its names, so it takes any, unless a setting has named them.
    """
    listed = config.ALLOWED_HOSTS.text()
    names = [_bracketed(host.lower()) for host in listening_on if host not in _EVERY_INTERFACE]
    if not names and not listed and not config.URL.text():
        names = ["*"]
    os.environ.pop(f"{config.ALLOWED_HOSTS.name}_FILE", None)
    os.environ[config.ALLOWED_HOSTS.name] = " ".join([listed, *filter(_HOST.fullmatch, names)])


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
