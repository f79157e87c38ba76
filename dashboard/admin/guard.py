"""Every admin form is refused if its row has changed since the form was drawn."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.db import transaction
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.crypto import salted_hmac

STAMP = "_stamp"
_REFUSAL = "Nothing was saved: this changed while your form was open. Here it is as it is now. Make your change again."


class GuardedAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        # Stamped before the form is drawn, so that a change in between leads to a refusal and not to an overwrite.
        if request.method != "POST":
            stamped = {**(extra_context or {}), "stamp": self._stamp(request, object_id)}
            return super().changeform_view(request, object_id, form_url, stamped)
        with transaction.atomic():
            if row := self._editable(request, object_id):
                list(self.model._base_manager.select_for_update(no_key=True).filter(pk=row.pk).values("pk"))
            stamp = self._stamp(request, object_id)
            if row and request.POST.get(STAMP) != stamp:
                self.message_user(request, _REFUSAL, messages.ERROR)
                return redirect(request.get_full_path())
            return super().changeform_view(request, object_id, form_url, {**(extra_context or {}), "stamp": stamp})

    def _editable(self, request: HttpRequest, object_id: str | None) -> Model | None:
        row = self.get_object(request, unquote(object_id)) if object_id else None
        return row if row and self.has_change_permission(request, row) else None

    def _stamp(self, request: HttpRequest, object_id: str | None) -> str:
        """Stands for all that a fresh form would hold, with its inlines. Keyed, since that may be a secret."""
        if not (row := self._editable(request, object_id)):
            return "new"
        forms = [self.get_form(request, row, change=True)(instance=row)]
        for formset, _ in self.get_formsets_with_inlines(request, row):
            forms += formset(instance=row).initial_forms
        values = [(field.html_name, field.value()) for form in forms for field in form]
        ordered = [(name, sorted(map(str, value)) if isinstance(value, list) else str(value)) for name, value in values]
        return salted_hmac(STAMP, repr(ordered), algorithm="sha256").hexdigest()
