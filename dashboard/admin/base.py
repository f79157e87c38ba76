"""What every admin of a repository's rows shares: it hides private repositories, and stays quick on large tables."""

from collections.abc import Iterable
from typing import Any, ClassVar

from django.contrib import admin
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse

from dashboard.admin.guard import GuardedAdmin
from ingest.models import Repository
from ingest.models.repositories import RepositoryQuerySet


def no_shortcut(request: HttpRequest, target: str) -> HttpResponse:
    """Covers Django's "View on site" redirect, which would tell any staff member a private repository's name."""
    raise Http404


class RepositoryFilter(admin.SimpleListFilter):
    """Django's own would list every repository's name."""

    title = parameter_name = "repository"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        self.path = model_admin.repository_path
        return [(name, name) for name in model_admin.repositories(request).values_list("name", flat=True)]

    def has_output(self) -> bool:
        return True

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(**{f"{self.path}__name": self.value()}) if self.value() else queryset


class ScopedAdmin(GuardedAdmin):
    repository_path = "repository"
    bulky: tuple[str, ...] = ()  # columns that a list must not read

    ordering: ClassVar[tuple[str, ...]] = ("-pk",)
    sortable_by = ()  # few columns have an index
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def repositories(self, request: HttpRequest) -> RepositoryQuerySet:
        return Repository.objects.visible_to(request.user)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows = super().get_queryset(request).defer(*self.bulky)
        if getattr(request.user, "is_superuser", False):
            return rows
        return rows.filter(**{f"{self.repository_path}__in": self.repositories(request)})

    def get_view_on_site_url(self, obj: Model | None = None) -> str | None:
        return str(obj.get_absolute_url()) if obj and hasattr(obj, "get_absolute_url") else None

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        return [RepositoryFilter, *self.list_filter]

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        if db_field.related_model is Repository:
            options["queryset"] = self.repositories(request)
        return super().formfield_for_foreignkey(db_field, request, **options)


class RecordAdmin(ScopedAdmin):
    """For what sync or analysis wrote, and would write again."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


Deletion = tuple[list[str], dict[str, int], set[str], list[str]]


def deletion(named: Iterable[Model], along: Iterable[QuerySet[Any]], protected: Iterable[Model] = ()) -> Deletion:
    """For `get_deleted_objects`. Django's own reads and lists every row that depends on these, measurements too."""
    counts = {str(rows.model._meta.verbose_name_plural): rows.count() for rows in along}
    blockers = [f"{row._meta.verbose_name}: {row}" for row in protected]
    return [str(row) for row in named], {name: count for name, count in counts.items() if count}, set(), blockers
