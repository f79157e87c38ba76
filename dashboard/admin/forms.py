from typing import Any

from django import forms

from dashboard.models import Preferences
from dashboard.reports.gates import CONDITIONS


class OnlyChangesForm(forms.ModelForm):  # type: ignore[type-arg]
    """Sync, a command or another admin may change the row while the form is open. What this admin left alone stays."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        knows_what_was_shown = any(name.startswith("initial-") for name in self.data)
        for field in self.fields.values():
            field.show_hidden_initial = bool(self.instance.pk) and (knows_what_was_shown or not self.is_bound)

    def clean(self) -> dict[str, Any]:
        if self.instance.pk:
            untouched = self.cleaned_data.keys() & self.initial.keys() & set(self._meta.fields or ())
            for name in untouched - {*self.changed_data, "id", "repository"}:
                self.cleaned_data[name] = self.initial[name]
        super().clean()
        return self.cleaned_data


class PreferencesForm(OnlyChangesForm):
    fail_on = forms.MultipleChoiceField(
        choices=[(name, words.capitalize()) for name, (words, _) in CONDITIONS.items()],
        widget=forms.CheckboxSelectMultiple,
        required=False,
        initial=Preferences._meta.get_field("fail_on").get_default(),
        help_text=Preferences._meta.get_field("fail_on").help_text,
    )

    class Meta:
        widgets = {"budgets": forms.Textarea({"rows": 2})}
