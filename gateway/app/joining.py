"""Answers a text or a mail that holds an invitation code, or asks for a login link."""

import re
from collections import defaultdict
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from gateway.app.login_links import LoginLinks
from gateway.base.errors import InvitationError
from gateway.base.grant import key_of
from gateway.base.members import Member
from gateway.base.translator import LANGUAGES, Translator
from gateway.core import Core
from gateway.nlp import locales
from gateway.nlp.parsing.language import language_of
from layers.fact import now
from layers.words import fold

if TYPE_CHECKING:
    from gateway.app.household import Household

MOST_REPLIES_AN_HOUR, MOST_CHARACTERS = 10, 500


class Joining:
    """These messages and their replies hold secrets, so they never reach a conversation and are stored nowhere."""

    def __init__(self, household: "Household", core: Core) -> None:
        self._household, self._store, self._url = household, core.store, core.settings.public_url
        self._links = LoginLinks(core.home)
        self._replied_at: dict[str, list[datetime]] = defaultdict(list)  # by member

    def answer(self, sender: Member, text: str) -> str | None:
        """Returns the reply, which must go only to the sender's own address. It is empty if none is to be sent.

        Returns None for any other message: it is for the sender's gateway or, if they have not joined, to be ignored.
        """
        if sender.is_owner:
            return None
        text = fold(text[:MOST_CHARACTERS])
        code, words = self._code_in(text, sender), re.findall(r"\w+", text)
        words = re.sub(rf"\b{locales.phrases('commands.please')}\b", "", " ".join(words)).split()
        if sender.state == "invited":
            is_asked = bool(locales.words("commands.join") & {*words} or re.search(r"\b\w{4}-\w{4}-\w{4}\b", text))
        else:
            is_asked = "".join(words) in locales.words("commands.login")
        if not (code or is_asked):
            return None
        translator, is_over_cap = Translator(self._language(sender, text, words)), self._is_over_cap(sender)
        if code:
            reply = self._join(sender, code, translator)
        elif sender.state == "invited":
            reply = translator.say("invite_unknown")
        elif not self._url:
            reply = translator.say("login_needs_url")
        else:
            reply = "" if is_over_cap else translator.say("login_link", link=self._links.link(sender.id, self._url))
        return "" if is_over_cap else reply

    def _code_in(self, text: str, sender: Member) -> str:
        """Finds a code that was made for the sender. Anyone else's counts as no code."""
        invitations = self._store.sharing.directory.read().invitations
        codes = map("".join, re.findall(r"(?=\b(\w{4})\W{0,3}(\w{4})\W{0,3}(\w{4})\b)", text))
        return next((code for code in codes if (it := invitations.get(key_of(code))) and it.member == sender.id), "")

    def _join(self, sender: Member, code: str, translator: Translator) -> str:
        try:
            self._household.join(code)
        except InvitationError as error:
            return translator.say("invite_used" if error.code == "invite_used" else "invite_expired")
        welcome = translator.say("welcome", name=sender.name)
        return welcome + " " + translator.say("login_offer") if self._url else welcome

    def _language(self, sender: Member, text: str, words: list[str]) -> str:
        """A code alone has no language, so the reply is then in the owner's."""
        for language in LANGUAGES:
            if {*words, "".join(words)} & (
                locales.words("commands.join", language) | locales.words("commands.login", language)
            ):
                return sender.language or language
        return sender.language or language_of(text, self._store.latest_language())

    def _is_over_cap(self, sender: Member) -> bool:
        """Counts a reply. Anyone can forge a number, and each text is billed."""
        recent = [at for at in self._replied_at[sender.id] if now() - at < timedelta(hours=1)]
        self._replied_at[sender.id] = [*recent, now()][:MOST_REPLIES_AN_HOUR]
        return len(recent) >= MOST_REPLIES_AN_HOUR
