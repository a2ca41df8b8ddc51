"""`AddressBook`, which tells a channel whose an address is."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from gateway.app.household import Household
from gateway.base.members import Member


class AddressBook:
    """The addresses of one kind, of those who have joined or are invited. It follows the directory as it changes.

    An address that two people have is nobody's. That happens if the owner puts a member's address in the settings.
    """

    def __init__(
        self, household: Household, listed: Callable[[Member], Sequence[str]], comparable: Callable[[str], str] = str
    ) -> None:
        """`listed` returns a member's addresses. Two are the same if `comparable` gives the same for both."""
        self._household, self._listed, self._comparable = household, listed, comparable
        self._cached: tuple[list[Member], dict[str, set[Member]]] = [], {}

    def holder(self, address: str) -> Member | None:
        """Returns None for a stranger. An invited member has no gateway yet."""
        holders = self._holders().get(self._comparable(address), set())
        return next(iter(holders)) if len(holders) == 1 else None

    def belongs(self, address: str, member: Member) -> bool:
        return (holder := self.holder(address)) is not None and holder.id == member.id

    def of(self, member: Member) -> list[str]:
        return [each for each in self._listed(member) if self.belongs(each, member)]

    def all(self) -> list[str]:
        """Returns everyone's addresses, in their comparable form."""
        return sorted(self._holders())

    def problems(self, member: Member) -> list[str]:
        return [
            f"{address} is both in the owner's settings and a member's, so it is not used. One of you must remove it."
            for address in self._listed(member)
            if len(self._holders().get(self._comparable(address), ())) > 1
        ]

    def _holders(self) -> dict[str, set[Member]]:
        if (members := self._household.everyone()) != self._cached[0]:
            holders = defaultdict(set)
            for member in members:
                for address in filter(None, self._listed(member)):
                    holders[self._comparable(address)].add(member)
            self._cached = members, dict(holders)
        return self._cached[1]
