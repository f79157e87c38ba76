"""Who may see which repository. Routes reach data only through a `Caller`."""

from dataclasses import dataclass

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import Q
from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.security.http import HttpAuthBase

from dashboard import audience
from ingest.models import Repository, Token
from ingest.models.repositories import RepositoryQuerySet


@dataclass(frozen=True)
class Caller:
    user: User | AnonymousUser
    token: Token | None = None

    def repositories(self) -> RepositoryQuerySet:
        if self.token:
            return Repository.objects.filter(Q(pk=self.token.repository_id) | Q(private=False))
        return Repository.objects.visible_to(self.user)

    def reading(self, owner: str, repo: str) -> Repository:
        """The answer is the same for a private repository as for one that does not exist."""
        if repository := self.repositories().one_called(f"{owner}/{repo}"):
            is_holder = self.token is not None and self.token.repository_id == repository.pk
            audience.note_reader(stranger=not is_holder and not self.user.is_authenticated)
            return repository
        if self.token or self.user.is_authenticated:
            raise HttpError(404, "There is no such repository, or it is not open to you.")
        raise HttpError(401, "There is no such public repository. A private one needs `Authorization: Bearer TOKEN`.")

    def holding(self, owner: str, repo: str) -> Repository:
        """For uploads. A login will not do: another site could make a browser send its cookie."""
        if self.token is None:
            raise HttpError(401, "Uploads need `Authorization: Bearer TOKEN`. `compilewatch token` makes one.")
        own, name = self.token.repository, f"{owner}/{repo}".lower()
        if own.name.lower() != name and not own.former_names.filter(name=name).exists():
            raise HttpError(403, f"This token is for {own} alone.")
        return own


class Request(HttpRequest):
    auth: Caller


class RepositoryToken(HttpAuthBase):
    openapi_scheme = "bearer"
    openapi_description = "From `compilewatch token OWNER/REPO` or the admin. Reading a public repository needs none."

    def __call__(self, request: HttpRequest) -> Caller:
        scheme, _, secret = request.headers.get("Authorization", "").strip().partition(" ")
        if scheme.lower() != "bearer":  # Any other scheme was meant for a proxy.
            return Caller(request.user)
        token = Token.objects.opened_by(secret.strip())
        if token is None:
            raise HttpError(401, "The token is wrong, or was revoked.")
        token.note_use()
        return Caller(AnonymousUser(), token)
