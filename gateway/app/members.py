"""Invites and removes members, and changes the details of the member who asks."""

from dataclasses import replace
from datetime import timedelta

from gateway.base import inputs, phones
from gateway.base.errors import InvalidInputError, NoSuchMemberError
from gateway.base.members import Member, checked_email, checked_name, checked_phone
from gateway.base.owner_zone import LearnedZone
from gateway.base.translator import LANGUAGES
from gateway.core import Core
from gateway.store.directory import Contents
from layers.fact import digest, new_id, now
from layers.words import words

MOST_MEMBERS = 500
KEPT_AFTER_REMOVAL = timedelta(days=30)


class Members:
    """The owner can invite and remove. They cannot get a token for a member who has joined, or change their details."""

    def __init__(self, core: Core) -> None:
        self._core, self._sharing = core, core.store.sharing
        self._directory, self._owners = self._sharing.directory, core.settings.owners
        self._numbers = [*self._owners.owner_phone, self._owners.twilio_phone_number]

    @property
    def me(self) -> Member:
        return self._sharing.member

    @property
    def token_version(self) -> str:
        """Changes with the caller's token. Empty for the owner, whose token is not in the directory."""
        return digest(key) if (key := self._directory.read().tokens.get(self.me.id)) else ""

    def all(self) -> list[Member]:
        """Lists the members. Only the owner sees those who are invited, and the others' addresses."""
        me, known = self.me, self._directory.read().members.values()
        if me.is_owner:
            return [each for each in known if each.state != "removed"]
        return [each if each.id == me.id else Member(each.id, each.name) for each in known if each.state == "joined"]

    def removed(self) -> list[Member]:
        """Lists, for the owner only, the removed members whose homes are still kept."""
        known = self._directory.read().members.values() if self.me.is_owner else ()
        return [each for each in known if each.erase_at and each.erase_at > now()]

    def invite(self, name: str, phone: str = "", email: str = "") -> tuple[Member, str]:
        """Adds a member, and returns them with the code that lets them join."""
        if not self.me.is_owner:
            raise NoSuchMemberError
        member = Member(
            new_id(), checked_name(name), checked_phone(phone, self._numbers), checked_email(email), state="invited"
        )
        with self._directory.editing() as contents:
            if len(contents.members) >= MOST_MEMBERS:
                raise InvalidInputError(f"A gateway may have at most {MOST_MEMBERS} members. Remove one first.")
            self._put(contents, member)
            return member, contents.invite(member.id)

    def invite_again(self, member_id: str) -> tuple[Member, str]:
        """Gives a new code to someone who has not joined yet."""
        if self._named(member_id).state != "invited":
            raise InvalidInputError("They have already joined, so they log in by themselves. See docs/household.md.")
        with self._directory.editing() as contents:
            return contents.members[member_id], contents.invite(member_id)

    def change(
        self,
        *,
        name: str | None = None,
        phone: str | None = None,
        email: str | None = None,
        language: str | None = None,
        timezone: str | None = None,
    ) -> Member:
        """Changes the caller's own details. An empty value clears one, and None leaves it as it is."""
        if language not in (None, "", *LANGUAGES):
            raise InvalidInputError(f"The language must be one of {', '.join(LANGUAGES)}, or empty.")
        if self.me.is_owner and (phone or email):
            raise InvalidInputError("The owner's addresses are settings. Run `recuerda setup sms` or `setup mail`.")
        try:
            zone = LearnedZone(timezone, "owner") if timezone else None
        except ValueError:
            raise InvalidInputError("Give a time zone such as Europe/Madrid.") from None
        if zone and self._core.settings.timezone:
            raise InvalidInputError("The owner's time zone is set by RECUERDA_TIMEZONE. Change that setting.")
        with self._directory.editing() as contents:
            me = contents.members[self.me.id]
            me = replace(
                me,
                name=me.name if name is None else checked_name(name),
                phone=me.phone if phone is None else checked_phone(phone, self._numbers),
                email=me.email if email is None else checked_email(email),
                language=me.language if language is None else language,
            )
            self._put(contents, me)
            if zone:
                self._core.settings.zone.keep(zone)
        self._core.store.catch_up()  # so that the others learn the new zone
        return me

    def set_address(self, channel: str, address: str) -> Member:
        """Keeps the caller's address on a channel other than SMS and mail. An empty one clears it."""
        with self._directory.editing() as contents:
            me = contents.members[self.me.id]
            addresses = me.addresses | {channel: inputs.clean(address)}
            self._put(contents, me := replace(me, addresses={name: each for name, each in addresses.items() if each}))
        return me

    def new_token(self) -> str:
        """Replaces the caller's token."""
        if self.me.is_owner:
            raise InvalidInputError(
                "The owner's token is RECUERDA_TOKEN, or the `token` file in the home. Change that."
            )
        with self._directory.editing() as contents:
            return contents.issue_token(self.me.id)

    def remove(self, member_id: str) -> Member:
        """Ends a member's access at once. Their home is kept for a time, so that they can still be given an export."""
        member = self._named(member_id)
        if member.is_owner:
            raise InvalidInputError("The owner cannot be removed.")
        return self._remove(member, KEPT_AFTER_REMOVAL if member.state == "joined" else timedelta())

    def leave(self) -> Member:
        """Ends the caller's own access, and has their home deleted."""
        if self.me.is_owner:
            raise InvalidInputError("The owner cannot leave. To stop, remove the members and delete the home folder.")
        return self._remove(self.me, timedelta())

    def _named(self, member_id: str) -> Member:
        member = self._directory.read().members.get(member_id)
        if not (self.me.is_owner and member and member.state != "removed"):
            raise NoSuchMemberError
        return member

    def _remove(self, member: Member, kept_for: timedelta) -> Member:
        member = Member(member.id, member.name, state="removed", erase_at=now() + kept_for)
        with self._directory.editing() as contents:
            contents.members[member.id] = member
            contents.tokens.pop(member.id, None)
            for space in [*contents.spaces.values()]:
                contents.spaces[space.id] = space.without(member.id)
        return member

    def _put(self, contents: Contents, member: Member) -> None:
        """Stores the member, unless another has the same name or address."""
        others = [each for each in contents.members.values() if each.id != member.id and each.state != "removed"]
        if any(words(each.name) == words(member.name) for each in others):
            raise InvalidInputError(f"Someone here is already called {member.name}. Add a surname or an initial.")
        added = _addresses(member) - _addresses(contents.members.get(member.id) or Member(member.id, ""))
        if added and not added.isdisjoint(self._in_settings().union(*map(_addresses, others))):
            raise InvalidInputError("Someone here already has that phone number or mail address. Each needs their own.")
        contents.members[member.id] = member

    def _in_settings(self) -> set[tuple[str, str]]:
        """Returns the owner's addresses, and the assistant's mail address."""
        settings, region = self._owners, phones.region_of(self._numbers)
        numbers = {("sms", phones.comparable(phones.address_of(each, region))) for each in settings.owner_phone}
        return numbers | {("email", each.lower()) for each in (*settings.owner_email, settings.mail_address)}


def _addresses(member: Member) -> set[tuple[str, str]]:
    """Returns each with its channel, in the form in which they are compared."""
    known = member.addresses | {"sms": phones.comparable(member.phone), "email": member.email}
    return {(channel, address) for channel, address in known.items() if address}
