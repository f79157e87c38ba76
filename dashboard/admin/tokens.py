from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from dashboard.admin.base import ScopedAdmin
from dashboard.units import counted
from ingest.models import Token


@admin.register(Token)
class TokenAdmin(ScopedAdmin):
    list_display = ("__str__", "repository", "works", "created_at", "last_used_at")
    list_select_related = ("repository",)
    search_fields = ("name", "^hint")
    actions = ("revoke",)

    @admin.display(boolean=True)
    def works(self, token: Token) -> bool:
        return token.revoked_at is None

    def get_readonly_fields(self, request: HttpRequest, obj: Token | None = None) -> tuple[str, ...]:
        return ("repository", "hint", "created_at", "last_used_at", "revoked_at") if obj else ()

    def save_model(self, request: HttpRequest, obj: Token, form: Any, change: bool) -> None:
        if change:
            obj.save(update_fields=["name"])
        else:
            request.new_secret = obj.issue()  # type: ignore[attr-defined]

    def response_add(self, request: HttpRequest, obj: Token, post_url_continue: str | None = None) -> HttpResponse:
        """A page of its own: a message would put the secret in a cookie or the session."""
        shown = {"title": "Copy the token now", "token": obj, "secret": request.new_secret}  # type: ignore[attr-defined]
        return TemplateResponse(request, "admin/new_token.html", self.admin_site.each_context(request) | shown)

    @admin.action(description="Revoke selected tokens", permissions=["change"])
    def revoke(self, request: HttpRequest, tokens: QuerySet[Token]) -> None:
        working = list(tokens.filter(revoked_at=None))
        Token.objects.filter(pk__in=[token.pk for token in working]).revoke()
        for token in working:
            self.log_change(request, token, "Revoked.")
        self.message_user(request, f"Revoked {counted(len(working), 'token')}.")
