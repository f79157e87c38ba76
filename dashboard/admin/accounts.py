"""Users, groups and failed logins. Only superusers manage these: whoever can, can grant themselves any repository."""

from typing import Any

from allauth.account.admin import EmailAddress
from allauth.socialaccount.admin import SocialAccount, SocialApp, SocialToken
from axes.models import AccessAttempt
from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import FilteredSelectMultiple
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.http import HttpRequest

from dashboard.admin.guard import GuardedAdmin
from ingest.models import Repository

# allauth's forms would let staff tie their own GitHub account to any user.
admin.site.unregister([User, Group, EmailAddress, SocialAccount, SocialApp, SocialToken])


class ForSuperusers(GuardedAdmin):
    def has_module_permission(self, request: HttpRequest) -> bool:
        return bool(getattr(request.user, "is_superuser", False))

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_module_permission(request)

    has_add_permission = has_change_permission = has_delete_permission = has_view_permission


@admin.register(User)
class UserAdmin(ForSuperusers, auth_admin.UserAdmin):  # type: ignore[type-arg]
    list_display = ("username", "email", "is_staff", "is_superuser", "is_active", "last_login")
    readonly_fields = ("last_login", "date_joined")


class GroupForm(forms.ModelForm):  # type: ignore[type-arg]
    repositories = forms.ModelMultipleChoiceField(
        Repository.objects.all(),
        required=False,
        widget=FilteredSelectMultiple("repositories", is_stacked=False),
        help_text="Members see these even when they are private.",
    )
    members = forms.ModelMultipleChoiceField(
        User.objects.order_by("username"), required=False, widget=FilteredSelectMultiple("members", is_stacked=False)
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if self.instance.pk:
            self.initial["repositories"] = list(self.instance.repositories.all())
            self.initial["members"] = list(self.instance.user_set.all())


@admin.register(Group)
class GroupAdmin(ForSuperusers, auth_admin.GroupAdmin):
    form = GroupForm
    fields = ("name", "members", "repositories", "permissions")

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        form.instance.repositories.set(form.cleaned_data["repositories"])
        form.instance.user_set.set(form.cleaned_data["members"])


@admin.register(AccessAttempt)
class AccessAttemptAdmin(ForSuperusers):
    """Deleting a row lifts its lock."""

    list_display = fields = readonly_fields = ("username", "ip_address", "failures_since_start", "attempt_time")
    search_fields = ("username", "ip_address")

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
