"""Encrypts secrets that the server must read again, so that a database or backup alone does not give them away."""

import base64
from typing import TYPE_CHECKING

from django.utils.crypto import salted_hmac

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


def seal(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode()


def unseal(sealed: str) -> str | None:
    """None if it was sealed with another secret key."""
    from cryptography.fernet import InvalidToken

    try:
        return _cipher().decrypt(sealed).decode()
    except InvalidToken:
        return None


def _cipher() -> "Fernet":
    from cryptography.fernet import Fernet  # Most commands never need it.

    return Fernet(base64.urlsafe_b64encode(salted_hmac("sealing", "", algorithm="sha256").digest()))
