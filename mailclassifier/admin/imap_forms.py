"""The forms for IMAP accounts and folders. Secrets go in, and never come out."""

from typing import Any

from django import forms
from django.core.exceptions import ImproperlyConfigured, ValidationError
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_variables

from ..deferred import connecting
from ..models import Category
from ..models.imap import ImapAccount, ImapFolder
from ..sources.imap import secrets
from ..sources.imap.errors import ImapError

# Whoever could change these and keep the secrets could have them sent to a server of their own.
_DESTINATION = {"host", "port", "security", "authority", "username", "sign_in"}
_DESTINATION |= {"token_url", "client_id"}


def _secret_field(label: Any, strip: bool = True) -> forms.CharField:
    return forms.CharField(
        label=label,
        required=False,
        strip=strip,
        max_length=10_000,
        widget=forms.PasswordInput({"autocomplete": "new-password", "class": "vTextField"}),
        help_text=_("Never shown again. Leave empty to keep what is saved."),
    )


class ImapAccountForm(forms.ModelForm):  # type: ignore[type-arg]
    password = _secret_field(_("Password"), strip=False)
    client_secret = _secret_field(_("Client secret"))
    refresh_token = _secret_field(_("Refresh token"))
    has_new_secrets = False

    def clean_authority(self) -> str:
        authority: str = self.cleaned_data["authority"]
        try:
            connecting.tls_context(authority)
        except ImapError as error:
            raise ValidationError(str(error)) from None
        return authority

    @sensitive_variables()
    def clean(self) -> None:
        super().clean()
        try:
            connecting.require_extra()
        except ImproperlyConfigured as error:
            raise ValidationError(str(error)) from None
        # Django skips the constraint on an existing account, as its mailbox is not in the form.
        login = {name: self.cleaned_data.get(name) for name in ("host", "port", "username")}
        others = ImapAccount.objects.exclude(pk=self.instance.pk)
        if self.instance.pk and others.filter(mailbox=self.instance.mailbox_id, **login).exists():
            raise ValidationError(_("The mailbox already has this account."))
        uses_oauth = self.cleaned_data.get("sign_in") == ImapAccount.SignIn.OAUTH
        names = ("refresh_token", "client_secret") if uses_oauth else ("password",)
        given = {name: value for name in names if (value := self.cleaned_data.get(name))}
        saved, missing = self._saved()
        if names[0] not in given and names[0] not in saved:
            # An account can always be switched off.
            if self.cleaned_data.get("enabled") or self._is_redirected():
                self.add_error(names[0], missing)
        elif given:
            kept = {name: saved[name] for name in names if name in saved}
            self.instance.secrets = secrets.seal(**kept | given)
            self.has_new_secrets = True

    def _is_redirected(self) -> bool:
        # By words, as a browser changes a certificate's line ends.
        return any(
            str(self.initial.get(name, "")).split() != str(self.cleaned_data.get(name, "")).split()
            for name in _DESTINATION
        )

    @sensitive_variables()
    def _saved(self) -> tuple[dict[str, str], Any]:
        """The secrets that may be kept, and what to say if the one that is needed is not there."""
        if self.instance.pk and self._is_redirected():
            return {}, _("Enter it again, as the server or the user has changed.")
        try:
            return secrets.read(self.instance), _("This field is required.")
        except secrets.SecretsUnreadable as error:
            return {}, str(error)


class ImapFolderForm(forms.ModelForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        field = self.fields.get("category")
        if isinstance(field, forms.ModelChoiceField) and self.instance.pk:
            folder: ImapFolder = self.instance
            in_use = [category.pk for category in Category.objects.in_use(folder.account.mailbox)]
            field.queryset = Category.objects.filter(pk__in=[*in_use, folder.category_id or 0])
