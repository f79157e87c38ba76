from django import forms

from dashboard.models import Preferences
from dashboard.reports.gates import CONDITIONS
from ingest.models import Role


class PreferencesForm(forms.ModelForm):  # type: ignore[type-arg]
    fail_on = forms.MultipleChoiceField(
        choices=[(name, words.capitalize()) for name, (words, _) in CONDITIONS.items()],
        widget=forms.CheckboxSelectMultiple,
        required=False,
        initial=Preferences._meta.get_field("fail_on").get_default(),
        help_text=Preferences._meta.get_field("fail_on").help_text,
    )

    class Meta:
        widgets = {"budgets": forms.Textarea({"rows": 2})}


class RepositoryForm(forms.ModelForm):  # type: ignore[type-arg]
    def clean_default_branch(self) -> str:
        """History follows a new default branch, and a slip would take it to a branch that no run will ever name."""
        branch: str = self.cleaned_data["default_branch"]
        if self.instance.pk and branch != self.instance.default_branch:
            history = self.instance.runs.filter(role=Role.HISTORY)
            built = sorted(history.order_by().values_list("branch", flat=True).distinct())
            if built and branch not in built:
                raise forms.ValidationError(
                    f"No run has built {branch}. There are runs on {', '.join(built[:10])}. "
                    "If the branch was renamed, change this after its first run."
                )
        return branch
