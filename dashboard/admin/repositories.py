from dataclasses import fields
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest

from dashboard.admin.base import Deletion, ScopedAdmin, deletion
from dashboard.admin.forms import PreferencesForm, RepositoryForm
from dashboard.analysis.model.context import Thresholds
from dashboard.findings.scheduling import reanalyse
from dashboard.models import Finding, Pin, Preferences, RunnerPrice
from ingest.github import track
from ingest.github.discover.tracking import REPOSITORY_ETAG
from ingest.models import Job, Repository, Run, SyncFilters, Token
from ingest.store.branches import continues, rename_branch

_THRESHOLDS = [spec.name for spec in fields(Thresholds) if hasattr(Preferences, spec.name)]
_SHAPING_FINDINGS = {"default_branch", *_THRESHOLDS}


def _restricts(form: Any) -> bool:
    """Whether the admin made it private or named its first group, and said nothing of its readers on GitHub."""
    changed = form.changed_data
    return "github_readers" not in changed and (
        "private" in changed or ("groups" in changed and not form.initial["groups"])
    )


class PartOfRepository:
    """An inline that needs no permission but the repository's own."""

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True


class PreferencesInline(PartOfRepository, admin.StackedInline):  # type: ignore[type-arg]
    model = Preferences
    form = PreferencesForm
    can_delete = False

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        """The alert's address is a secret: whoever knows it can post to the channel."""
        secret = ["alert_url"] if obj and not request.user.has_perm("ingest.change_repository") else []
        apart = {"id", "repository", *_THRESHOLDS, *secret}
        general = [spec.name for spec in Preferences._meta.fields if spec.name not in apart]
        return [(None, {"fields": general}), ("Thresholds", {"fields": _THRESHOLDS, "classes": ["collapse"]})]


class RunnerPriceInline(PartOfRepository, admin.TabularInline):  # type: ignore[type-arg]
    model = RunnerPrice
    extra = 1


class SyncFiltersInline(PartOfRepository, admin.StackedInline):  # type: ignore[type-arg]
    model = SyncFilters
    can_delete = False
    classes = ("collapse",)


@admin.register(Repository)
class RepositoryAdmin(ScopedAdmin):
    repository_path = "pk"
    form = RepositoryForm
    ordering = ("name",)
    list_display = ("name", "tracked", "private", "default_branch", "created_at")
    search_fields = ("name",)
    fields = ("name", "tracked", "default_branch", "private", "github_readers", "groups")
    filter_horizontal = ("groups",)
    inlines = (PreferencesInline, RunnerPriceInline, SyncFiltersInline)
    actions = ("analyse_again",)

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        return ["tracked", "private"]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"tracked": True}

    def get_readonly_fields(self, request: HttpRequest, obj: Repository | None = None) -> tuple[str, ...]:
        """Sync follows the name and the default branch by itself, and the demo is not on GitHub."""
        if obj and obj.simulated:
            return ("name", "tracked")
        if obj and obj.github_id:
            return ("name", "default_branch") if obj.tracked else ("name",)
        return ()

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        def check_name(name: str) -> None:
            if Repository.objects.is_kept_from(request.user, name):
                raise ValidationError("That repository is already here.")

        if db_field.name == "name":
            options["validators"] = [check_name]
        return super().formfield_for_dbfield(db_field, request, **options)

    def save_model(self, request: HttpRequest, obj: Repository, form: Any, change: bool) -> None:
        obj.hidden_by_sync = False  # What a person saw as private and saved stays so, whether or not they ticked it.
        obj.save()
        if not change:
            return
        if obj.private and obj.github_readers and _restricts(form):
            obj.choose_privacy(private=True)
            self.message_user(request, "It no longer follows access on GitHub. Tick that again to let its readers in.")
        obj.etags.filter(subject=REPOSITORY_ETAG).delete()  # or sync would not notice what no longer matches GitHub
        if "name" in form.changed_data:
            obj.keep_name(form.initial["name"])
        former = form.initial.get("default_branch")
        if "default_branch" in form.changed_data and not obj.tracked and continues(obj, former, obj.default_branch):
            rename_branch(obj, former, obj.default_branch)
            self.message_user(request, f"The history of {former} goes on as that of {obj.default_branch}.")

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        changed = {name for part in (form, *(f for formset in formsets for f in formset)) for name in part.changed_data}
        if form.instance.tracked and (not change or changed & {"tracked", "name"}):
            track(form.instance.name)
        if change and changed & _SHAPING_FINDINGS:
            reanalyse(form.instance)
            self.message_user(request, "A worker will now judge its history again.")
        if not self.get_queryset(request).filter(pk=form.instance.pk).exists():
            self.message_user(request, "It is private to groups that you are not in.", messages.WARNING)

    @admin.action(description="Analyse again", permissions=["change"])
    def analyse_again(self, request: HttpRequest, repositories: QuerySet[Repository]) -> None:
        for repository in repositories:
            reanalyse(repository)
        self.message_user(request, "A worker will now judge their histories again.")

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Deletion:
        owned = [model._default_manager.filter(repository__in=objs) for model in (Run, Finding, Pin, Token)]
        return deletion(objs, [*owned, Job.objects.filter(run__repository__in=objs)])
