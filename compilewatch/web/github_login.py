"""Signing in with GitHub. django-allauth runs the exchange, and ties each GitHub id to a user of its own."""

from typing import Any, NoReturn

from allauth.account.signals import user_logged_in
from allauth.account.utils import get_next_redirect_url
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter, get_adapter
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.base import AuthProcess, ProviderException
from allauth.socialaccount.providers.github.provider import GitHubProvider
from allauth.socialaccount.providers.oauth2.views import OAuth2Adapter, OAuth2CallbackView
from django.contrib import messages
from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.dispatch import receiver
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache

from compilewatch.web import github_access
from compilewatch.web.middleware import site_address
from ingest.github.api import credentials, people


class Exchange(OAuth2Adapter):  # type: ignore[misc]
    """allauth's own for GitHub fixes its addresses at import, and asks for e-mail addresses."""

    provider_id = "github"

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request)
        self.authorize_url = f"{credentials.web_url()}/login/oauth/authorize"
        self.access_token_url = f"{credentials.web_url()}/login/oauth/access_token"

    def get_callback_url(self, request: HttpRequest, app: Any) -> str:
        return f"{site_address(request)}/accounts/github/callback/"

    def complete_login(self, request: HttpRequest, app: Any, token: Any, **more: Any) -> Any:
        try:
            return self.get_provider().sociallogin_from_response(request, people.profile(token.token))
        except github_access.UNASKED:
            raise ProviderException from None


class AppProvider(GitHubProvider):  # type: ignore[misc]
    oauth2_adapter_class = Exchange
    pkce_enabled_default = True


class SignIn(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def get_provider(self, request: HttpRequest, provider: str, client_id: str | None = None) -> AppProvider:
        if not (keys := credentials.for_sign_in()):
            raise Http404
        return AppProvider(request, SocialApp(provider="github", client_id=keys.client_id, secret=keys.client_secret))

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        """Runs before a user is made, so that an outsider leaves no trace."""
        user, profile = sociallogin.user, sociallogin.account.extra_data
        if not user.is_active:
            _refuse(request, "An admin has turned off your account here.", sociallogin.state)
        try:
            sociallogin.access = github_access.ask(sociallogin.token.token)
        except github_access.NoAccessError as refusal:
            _refuse(request, str(refusal), sociallogin.state)
        # The name is only shown. Whoever had it before on GitHub may still have it here.
        name = f"{profile['login']}@github"
        is_taken = User.objects.exclude(pk=user.pk).filter(username__iexact=name).exists()
        user.username = f"{name}.{profile['id']}" if is_taken else name
        if user.pk:
            user.save(update_fields=["username"])

    def on_authentication_error(self, request: HttpRequest, provider: Any, **facts: Any) -> NoReturn:
        state = facts["extra_context"].get("state")
        if not state:
            _refuse(request, "That sign-in was not started in this browser, or took too long. Sign in again.", {})
        _refuse(request, "GitHub did not sign you in: it was cancelled or refused, or GitHub did not answer.", state)


def _refuse(request: HttpRequest, reason: str, state: dict[str, str]) -> NoReturn:
    messages.error(request, reason)
    raise ImmediateHttpResponse(redirect_to_login(state.get("next", "/")))


@receiver(user_logged_in)
def _keep_access(request: HttpRequest, sociallogin: Any, **signal: Any) -> None:
    request.session[github_access.SESSION_KEY] = sociallogin.access


@never_cache
def start(request: HttpRequest) -> HttpResponse:
    """Never allauth's "connect", which would tie a GitHub account to the local one that is logged in."""
    next_url = get_next_redirect_url(request)
    if request.user.is_authenticated:
        return redirect(next_url or "/")
    response: HttpResponse = (
        get_adapter().get_provider(request, "github").redirect(request, AuthProcess.LOGIN, next_url)
    )
    return response


finish = OAuth2CallbackView.adapter_view(Exchange)
