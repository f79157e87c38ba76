from typing import Any

from django.contrib.auth.views import LoginView, PasswordChangeView
from django.contrib.messages.views import SuccessMessageMixin

from ingest.github.api import credentials


class LogIn(LoginView):
    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(**context, with_github=credentials.for_sign_in() is not None)


class ChangePassword(SuccessMessageMixin, PasswordChangeView):  # type: ignore[type-arg]
    template_name = "registration/password_change.html"
    success_message = "Your password is changed."
    success_url = "/"
