"""Keeps the balance of each debt: who owes, how much, what has been paid, and what it all comes to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from gateway.nlp import lexicon, locales
from gateway.nlp.combining.amounts import Amount, amount_of, amounts_in, are_comparable, totals
from gateway.nlp.combining.inquiry import Answer, Inquiry, mentions, term, told, unexplained
from gateway.nlp.combining.links import other_names
from gateway.nlp.combining.names import (
    person_in,
)
from gateway.nlp.parsing.statement import Statement
from gateway.nlp.reading import Reading, chance
from gateway.nlp.when.fact_dates import without_dates
from layers.fact import Fact

DEBTS = ("owed", "owes", "payment")
_OWED, _OWES, _BETWEEN_OTHERS, _ANY = (
    re.compile(rf"\b{locales.phrases(f'combining.{name}')}\b") for name in ("owed", "owes", "others_owe", "owing")
)
_DEBT_WORDS, _HALF = locales.words("combining.debt_words"), locales.words("combining.half")
_PAID, _LEFT = locales.words("combining.paid"), locales.words("combining.left")
_HANDED, _PEOPLE = (
    locales.words("combining.handed"),
    locales.words("combining.people") | {"client", "cliente", "debtor"},
)
_UNSURE = locales.words("combining.unsure_payment")


@dataclass
class Account:
    """What one person owes the speaker, or is owed by them."""

    party: str
    is_owed_to_me: bool | None  # None if all that is known is that it was paid
    entries: dict[Fact, Amount | None] = field(default_factory=dict)  # a payment is negative
    is_exact: bool = True  # False once a fact leaves the amount unclear
    is_settled: bool = False

    @property
    def facts(self) -> list[Fact]:
        return [*self.entries]

    @property
    def amounts(self) -> list[Amount]:
        return [*filter(None, self.entries.values())]

    @property
    def balance(self) -> list[Amount]:
        return totals(self.amounts) if self.is_exact else []

    def purpose(self, text: str) -> set[str]:
        """Returns the terms that say what a debt or a payment is for."""
        words = unexplained(without_dates(text), self.party)
        return {term(each.word) for each in words if each.kind != "number" and each.word not in _DEBT_WORDS}

    def singled_out_by(self, text: str) -> list[Fact]:
        """Returns the debts that the text picks by what they are for, unless that is all of them."""
        found = [fact for fact in self.entries if self.purpose(fact.text) & self.purpose(text)]
        return found if len(found) < len(self.entries) else []


def about_debts(inquiry: Inquiry) -> Answer | None:
    if not _asks_about_debts(inquiry):
        return None
    reading = inquiry.reading
    accounts, side = _accounts(inquiry), _side(inquiry.said)
    named = _named(accounts, inquiry)
    if side is None and not named:
        side = chance(reading, ("owes",)) < 0.5 if inquiry.topic or not accounts else accounts[-1].is_owed_to_me
    if named:
        found = [each for each in named if side is None or each.is_owed_to_me in (side, None)]
        if len(found) == 1:
            return _one(found[0], inquiry)
        if len({each.is_owed_to_me for each in found} - {None}) != 1:  # it is owed the other way, or both ways
            return Answer([fact for each in named for fact in each.facts])
    elif reading.subjects and _names_a_stranger(inquiry):
        theirs = inquiry.mentioning([each for each in inquiry.topic if each.word not in _DEBT_WORDS])
        return None if any(chance(each, (*DEBTS, "cost")) for each in theirs.values()) else Answer()
    else:
        found = [each for each in accounts if each.is_owed_to_me in (side, None)]
        found = found or (accounts if _side(inquiry.said) is None and inquiry.wants("total") else [])  # "total debt?"
    return _several(found, inquiry) if found else Answer() if accounts else None


def account_of(fact: Fact, inquiry: Inquiry) -> list[Fact]:
    """Returns the facts that give the present state of a debt, so that it is never quoted without its payments."""
    if fact not in inquiry.having(*DEBTS):
        return [fact]
    theirs = _of_party(_party(fact, inquiry.known[fact]), _accounts(inquiry), inquiry)
    own = [each for each in theirs if fact in each.facts] or theirs
    return [each for account in own for each in account.facts] or [fact]


def _asks_about_debts(inquiry: Inquiry) -> bool:
    said, likelihood = inquiry.said, chance(inquiry.reading, DEBTS)
    if _is_between_others(said) or inquiry.wants("since") or inquiry.says("details"):
        return False
    if _ANY.search(said.plain):
        return likelihood > 0.1 or _side(said) is not None or bool(_named(_accounts(inquiry), inquiry))
    if inquiry.wants("total") and not inquiry.topic:  # "how much is that altogether?"
        return any(chance(each, DEBTS) > 0.5 for each in [*inquiry.known.values()][-1:])
    is_of_a_balance = (
        inquiry.says("how_much")
        and (inquiry.says("left") or inquiry.says("still"))
        and _named(_accounts(inquiry), inquiry)
    )
    return likelihood > 0.6 or _side(said) is not None or bool(is_of_a_balance)


def _one(account: Account, inquiry: Inquiry) -> Answer:
    if (asked := account.singled_out_by(inquiry.text)) and all(each.value > 0 for each in account.amounts):
        account = replace(account, entries={fact: account.entries[fact] for fact in asked})
    asks_if_owing = inquiry.wants("yesno") and _ANY.search(inquiry.said.plain) and not amounts_in(inquiry.text)
    if account.is_settled:
        paid_for, asked_for = account.purpose(account.facts[0].text), account.purpose(inquiry.text)
        is_for_another = paid_for and asked_for and not paid_for & asked_for
        return Answer(account.facts, "" if is_for_another else inquiry.phrase("no_paid" if asks_if_owing else "paid"))
    if not account.balance:
        return Answer(account.facts)
    amount = inquiry.listed(each.worded(inquiry.translator) for each in account.balance)
    phrase = "yes_amount" if asks_if_owing else "left" if account.facts[1:] or inquiry.wants("yesno") else "value"
    return Answer(account.facts, inquiry.phrase(phrase, value=amount))


def _several(accounts: list[Account], inquiry: Inquiry) -> Answer:
    settled = [each for each in accounts if each.is_settled]
    unpaid = [each for each in accounts if not each.is_settled]
    if inquiry.says("paid") and not (inquiry.said.is_negated or inquiry.says("still")) and inquiry.says("who"):
        return Answer([fact for each in settled for fact in each.facts])
    if not unpaid:
        return Answer([fact for each in settled for fact in each.facts], inquiry.phrase("all_paid"))
    amounts = [amount for each in unpaid for amount in each.balance]
    is_exact = all(each.balance for each in unpaid)
    known = " , ".join(fact.text for each in unpaid for fact in each.facts)
    is_narrower = any(
        each.word not in _DEBT_WORDS | _PEOPLE | lexicon.VERBS for each in unexplained(inquiry.text, known)
    )
    if inquiry.wants_the_most and not is_narrower and is_exact and are_comparable(amounts):
        best = (min if inquiry.says("least") else max)(each.value for each in amounts)
        unpaid = [each for each in unpaid if each.balance[0].value == best]
    elif inquiry.wants_the_most:
        return Answer([fact for each in unpaid for fact in each.facts])
    facts = [fact for each in unpaid for fact in each.facts]
    names = [_with_balance(each, inquiry) for each in unpaid]
    if inquiry.wants_the_most or inquiry.says("who") or inquiry.wants("yesno"):
        return Answer(facts, inquiry.lead(*names) if all(each.party for each in unpaid) else "")
    if inquiry.wants("count") and inquiry.says("people"):
        return Answer(facts, inquiry.phrase("count_of", count=len(names), names=inquiry.listed(names)))
    if not amounts:
        return Answer(facts)
    total = inquiry.listed(each.worded(inquiry.translator) for each in totals(amounts))
    return Answer(
        facts, inquiry.phrase("part_total" if not is_exact else "these" if is_narrower else "total", value=total)
    )


def _with_balance(account: Account, inquiry: Inquiry) -> str:
    balance = ", ".join(each.worded(inquiry.translator) for each in account.balance)
    return f"{account.party} ({balance})" if balance else account.party


def _accounts(inquiry: Inquiry) -> list[Account]:
    accounts: list[Account] = []
    for fact, reading in _entries(inquiry):
        said, side = told(fact), _side(told(fact))
        is_unlikely = chance(reading, DEBTS) < 0.5 and side is None and not said.has_any(_PAID)
        if is_unlikely or reading.mode == "maybe" or _is_between_others(said):
            continue
        amount = replace(found, period="") if (found := amount_of(fact.text, reading)) else None
        is_payment = _is_a_payment(fact, reading)
        is_ended = reading.mode in ("ended", "past") or (
            side is not None and said.is_negated and not said.has_any(_PAID)
        )
        is_ended |= _says_paid(said) and not is_payment
        if side is None and not (is_payment or is_ended):
            side = chance(reading, ("owed",)) >= chance(reading, ("owes",))
        party = _party(fact, reading)
        among = [each for each in accounts if side in (None, each.is_owed_to_me)]
        theirs = _of_party(party, among, inquiry)
        if not theirs and (is_payment or is_ended):
            theirs = _closest(among, person_in(said.text))
        if not theirs and ((is_payment and reading.mode != "ended") or (is_ended and chance(reading, DEBTS) < 0.5)):
            continue
        account = theirs[-1] if theirs else Account(party, side)
        accounts += [] if theirs else [account]
        if len({each.party for each in theirs}) > 1 and side is None:  # "Maria paid", and two of that name owe
            for each in theirs:
                each.entries[fact], each.is_exact = None, False
        elif is_payment and theirs:
            _pay(account, fact, amount)
        elif is_ended or is_payment:
            _settle(account, fact, reading)
        else:
            _add(account, fact, reading, amount)
    return accounts


def _entries(inquiry: Inquiry) -> Iterator[tuple[Fact, Reading]]:
    """Yields the facts about debts in order. A payment that replaced its debt comes after that debt."""
    for fact, reading in inquiry.having(*DEBTS, least=0.15).items():
        if _is_a_payment(fact, reading):
            yield from inquiry.replaced_by(fact).items()
        yield fact, reading


def _says_paid(said: Statement) -> bool:
    return said.has_any(_PAID) and _side(said) is None and not (said.is_negated or said.has_any(_LEFT | _UNSURE))


def _is_a_payment(fact: Fact, reading: Reading) -> bool:
    said = told(fact)
    if _side(said) is not None or _ANY.search(said.plain) or said.is_negated or said.has_any(_LEFT):
        return False
    is_handed_over = said.has_any(_HANDED) and said.text.startswith(reading.subjects)
    is_paid = reading.mode == "ended" or said.has_any(_PAID) or is_handed_over
    has_amount = bool(amounts_in(fact.text)) or said.has_any(_HALF)
    return chance(reading, ("payment",)) > (0.25 if has_amount else 0.5) or (is_paid and has_amount)


def _add(account: Account, fact: Fact, reading: Reading, amount: Amount | None) -> None:
    """A second debt is added if it is said to be another, or is for something else. Otherwise it is the new balance."""
    if not amount and account.amounts and not amounts_in(fact.text):  # "Acme has not paid yet"
        account.entries[fact] = None
        return
    is_more = reading.mode == "also" or any(
        account.purpose(fact.text) != account.purpose(e.text) for e in account.facts
    )
    if account.is_settled or reading.mode == "changed" or not is_more:
        account.entries, account.is_exact, account.is_settled = {}, True, False
    said = told(fact)
    is_clear = not account.facts or reading.mode == "also" or _side(said) is not None or _ANY.search(said.plain)
    account.entries[fact] = amount
    account.is_exact &= bool(amount and is_clear)


def _pay(account: Account, fact: Fact, amount: Amount | None) -> None:
    if not amount and told(fact).has_any(_HALF) and len(account.balance) == 1:
        amount = replace(account.balance[0], value=account.balance[0].value / 2)
    account.entries[fact] = amount and replace(amount, value=-amount.value)
    account.is_exact &= amount is not None and are_comparable(account.amounts)
    if account.balance and account.balance[0].value <= 0:
        account.entries, account.is_settled = {fact: None}, True


def _settle(account: Account, fact: Fact, reading: Reading) -> None:
    """An ending that says what it was for, as in "Acme paid for the logo", leaves other debts open."""
    is_for_something = reading.qualifiers or (told(fact).has_any({"for", "del"}) and account.purpose(fact.text))
    is_for_another = any(not account.purpose(fact.text) & account.purpose(each.text) for each in account.facts)
    if paid := account.singled_out_by(fact.text):
        account.entries = {each: amount for each, amount in account.entries.items() if each not in paid}
    elif is_for_something and is_for_another:
        account.entries[fact], account.is_exact = None, False
    else:
        account.entries, account.is_settled = {fact: None}, True


def _party(fact: Fact, reading: Reading) -> str:
    """Returns the other person or firm, in the owner's words."""
    if not reading.subjects:
        return " ".join(each.bare for each in told(fact).content if each.is_someone and each.word not in _DEBT_WORDS)
    joined = re.search(r",?(?: del?| of)? ".join(map(re.escape, reading.subjects)), fact.text)
    return joined[0] if joined else reading.subjects[0]


def _of_party(party: str, accounts: list[Account], inquiry: Inquiry) -> list[Account]:
    """Returns the accounts whose name has all of the party's words, or the reverse."""
    names = [person_in(each) for each in (party, *other_names(party, inquiry))] if accounts and party else []
    return [
        each
        for each in accounts
        if (theirs := person_in(each.party)) and any(name <= theirs or theirs <= name for name in names)
    ]


def _named(accounts: list[Account], inquiry: Inquiry) -> list[Account]:
    """Returns the accounts that the question names, by the party or by what the debt is for."""
    words = [each for each in inquiry.topic if each.word not in _DEBT_WORDS and not each.is_value]
    asked = person_in(" ".join(name for each in words for name in (each.bare, *other_names(each.bare, inquiry))))
    if named := _closest(accounts, asked):
        return named
    return [each for each in accounts if words and all(mentions(each.facts[0].text, word) for word in words)]


def _closest(accounts: list[Account], words: frozenset[str]) -> list[Account]:
    """Returns the accounts whose name has some of the words, unless another's has those and more."""
    shared = [(person_in(each.party) & words, each) for each in accounts]
    return [each for common, each in shared if common and not any(common < other for other, _ in shared)]


def _names_a_stranger(inquiry: Inquiry) -> bool:
    """Whether the subject is one person, and not a word for all of them, such as "clients"."""
    words = [each for each in unexplained(" ".join(inquiry.reading.subjects)) if each.word not in _DEBT_WORDS]
    is_plural = bool(words) and words[-1].word.endswith("s") and not words[-1].is_capitalised
    return bool(words) and not (is_plural and not inquiry.said.has_any({"does", "debe"}))


def _side(said: Statement) -> bool | None:
    """Returns True if the words say that the speaker is owed, False if that they owe, and otherwise None."""
    return True if _OWED.search(said.plain) else False if _OWES.search(said.plain) else None


def _is_between_others(said: Statement) -> bool:
    return _side(said) is None and bool(_BETWEEN_OTHERS.search(said.plain))
