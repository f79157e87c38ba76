from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from dashboard.admin.base import ScopedAdmin
from dashboard.units import counted
from ingest.models import Token


def _sending(request: HttpRequest) -> str:
    """Django masks the CSRF token anew each time that it shows a form, so a reload can be told from a new form."""
    masked = request.POST.get("csrfmiddlewaretoken")
    return f"token made by {masked}" if masked else ""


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

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if made := request.session.get(_sending(request)):
            again = "That form has made this token already. If you did not copy it, revoke it and add another."
            self.message_user(request, again, messages.WARNING)
            return redirect("admin:ingest_token_change", made)
        return super().add_view(request, form_url, extra_context)

    def save_model(self, request: HttpRequest, obj: Token, form: Any, change: bool) -> None:
        if change:
            obj.save(update_fields=["name"])
            if "_revoke" in request.POST:
                self.revoke(request, Token.objects.filter(pk=obj.pk))
        else:
            request.new_secret = obj.issue()  # type: ignore[attr-defined]
            if sending := _sending(request):
                request.session[sending] = obj.pk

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
