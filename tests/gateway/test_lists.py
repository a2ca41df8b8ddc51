"""Lists and tasks in a conversation, and the words that find them."""

import pytest

from gateway.nlp.lists.matching import Candidate, match
from gateway.nlp.lists.names import cleaned, list_key
from gateway.nlp.lists.things import things_to_add
from gateway.nlp.messages.requests import Request
from tests.internals import internals
from tests.support import files_holding, say, texts


def open_on(gateway, name=None, space=None):
    lists = (each for each in gateway.lists.read(space=space) if name in (None, each.name))
    return [item.text for each in lists for item in each.items if not item.done]


@pytest.mark.parametrize(
    ("names", "count"),
    [
        (["my Grocery list", "shopping", "la compra", "súper", "shoping"], 1),
        (["to-do list", "chores", "pendientes", "mis tareas"], 1),
        (["Costco", "costco shopping"], 1),
        (["wishlist", "wish list"], 1),
        (["shopping", "christmas shopping", "packing", "reading"], 4),
    ],
)
def test_names_that_mean_one_list(names, count):
    assert len({list_key(cleaned(name)) for name in names}) == count


@pytest.mark.parametrize(
    ("text", "marked", "things"),
    [
        ("add milk eggs and tortillas to the list", ["milk eggs", "tortillas"], ["milk", "eggs", "tortillas"]),
        ("add rice, dish soap, limes to the list", ["rice, dish", "soap"], ["rice", "dish soap", "limes"]),
        ("add mac and cheese and a melon", ["mac and cheese and", "a melon"], ["mac and cheese", "melon"]),
        ("add 2 cans of black beans please", ["2 cans", "black beans"], ["2 cans of black beans"]),
        ("pon pan de molde aceite de oliva", ["pan de molde aceite de oliva"], ["pan de molde", "aceite de oliva"]),
        ("add tomato and milk", ["tomato and milk"], ["tomato", "milk"]),
        ("add diapers wipes and formula", ["diapers wipes", "formula"], ["diapers", "wipes", "formula"]),
        ("add brussels sprouts and ham", ["brussels sprouts", "ham"], ["brussels sprouts", "ham"]),
        ("add Pride and Prejudice", ["Pride and Prejudice"], ["Pride and Prejudice"]),
        ("add zaatar to the list", [], ["zaatar"]),
        ("add something to the list", [], []),
    ],
)
def test_items_are_whole_although_the_spans_are_not(text, marked, things):
    assert things_to_add(Request(text, "list.add", {}, tuple(marked)), are_tasks=False) == things


@pytest.mark.parametrize(
    ("text", "marked", "tasks"),
    [
        (
            "I have to return the books and cancel hulu",
            ["return the books", "hulu"],
            ["return the books", "cancel hulu"],
        ),
        ("I need to renew my passport before the trip", ["renew my passport"], ["renew my passport before the trip"]),
        ("new todo - book the survey", ["book the survey"], ["book the survey"]),
        ("need to find the deeds and send them", ["find the deeds and send them"], ["find the deeds and send them"]),
        ("Maya has to bring her recorder", ["bring her recorder"], ["Maya has to bring her recorder"]),
    ],
)
def test_no_word_of_a_task_is_lost(text, marked, tasks):
    assert things_to_add(Request(text, "task.add", {}, tuple(marked)), are_tasks=True) == tasks


@pytest.mark.parametrize(
    ("report", "tasks", "finished"),
    [
        ("sent the logo files", ["send acme the logo files", "file the taxes"], ["send acme the logo files"]),
        ("rang the plumer", ["I need to call the plumber"], ["I need to call the plumber"]),
        ("ya saqué la basura", ["sacar la basura", "sacar el pasaporte"], ["sacar la basura"]),
        ("emailed the prof", ["email my professor"], ["email my professor"]),
        ("essays done", ["grade the essays"], ["grade the essays"]),
        ("called the vet and the bank", ["call the vet", "pay the bank"], ["call the vet"]),
        ("paid the plumber", ["call the plumber"], []),
        ("paid invoice 42", ["pay invoice 41"], []),
        ("bought a car", ["wash the car"], []),
        ("got the milk", ["buy milk, eggs and bread"], []),
    ],
)
def test_a_report_finishes_only_its_own_task(report, tasks, finished):
    found = match(report, (), [Candidate(each, is_task=True) for each in tasks], whole=True).found

    assert [tasks[at] for group in found for at in group] == finished


@pytest.mark.parametrize(
    ("report", "items", "bought"),
    [
        ("got the milk", ["oat milk", "milk"], ["milk"]),
        ("got the tomato", ["3 tomatoes"], ["3 tomatoes"]),
        ("got the mlik", ["milk"], ["milk"]),
        ("got mac and cheese and limes", ["mac and cheese", "cheese", "limes"], ["mac and cheese", "limes"]),
        ("got the almond milk", ["milk", "oat milk"], []),
        ("got the butter", ["batter"], []),
        ("got the vitamin d", ["vitamin a"], []),
        ("compré la pasta", ["pasto"], []),
    ],
)
def test_a_report_ticks_off_only_its_own_item(report, items, bought):
    found = match(report, (), [Candidate(each, is_task=False) for each in items], whole=True).found

    assert [items[at] for group in found for at in group] == bought


@pytest.mark.parametrize(
    ("add", "tick", "remove", "read", "left"),
    [
        (
            "add milk, eggs and tortillas to the shopping list",
            "got the milk",
            "take eggs off the list",
            "what's on the grocery list?",
            "On your shopping list: tortillas.",
        ),
        (
            "añade leche, huevos y tortillas a la lista de la compra",
            "ya compré la leche",
            "quita los huevos de la lista",
            "¿qué hay en la lista del súper?",
            "En tu lista de compras: tortillas.",
        ),
    ],
)
def test_a_list_is_kept_by_text_and_each_change_can_be_undone(gateway, add, tick, remove, read, left):
    replies = [say(gateway, each, channel="sms") for each in (add, tick, remove, read)]

    assert [each.actions for each in replies] == [["list.add"], ["list.change"], ["list.remove"], ["list.read"]]
    assert replies[-1].text == left
    assert [fact for each in replies for fact in (*each.saved, *each.used)] == gateway.facts() == []
    for count in (2, 3, 0):
        say(gateway, "undo", channel="sms")
        assert len(open_on(gateway)) == count


def test_an_open_item_is_not_added_twice_and_a_ticked_one_comes_back(gateway):
    [milk, _] = gateway.lists.add("shopping", ["milk", "tomatoes"]).added
    gateway.lists.change(milk.id, done=True)

    assert "Already on your shopping list: tomatoes" in say(gateway, "add tomato and milk to the shopping list").text
    assert [(each.text, each.done) for each in gateway.lists.read()[0].items] == [("milk", False), ("tomatoes", False)]


def test_the_list_is_the_one_just_talked_about_or_the_one_that_holds_the_item(gateway):
    say(gateway, "add rice to the shopping list")
    say(gateway, "add socks to the packing list")
    say(gateway, "add a sun hat to the list")
    say(gateway, "remove the rice from the list")

    assert (open_on(gateway, "packing"), open_on(gateway, "shopping")) == (["socks", "sun hat"], [])
    assert say(gateway, "what lists do I have?").text == "Your lists: packing (2)."


def test_it_asks_when_two_items_fit(gateway):
    gateway.lists.add("shopping", ["oat milk", "almond milk"])

    assert say(gateway, "got the milk").text == "Which one: oat milk; almond milk?"
    say(gateway, "the almond one")

    assert open_on(gateway) == ["oat milk"]


def test_what_is_no_report_ticks_nothing_off(gateway):
    gateway.lists.add("shopping", ["milk"])
    gateway.lists.add("tasks", ["llamar al casero", "call the vet"])

    for message in (
        *("didn't get the milk", "did I get the milk?", "I love milk", "got the almond milk", "buy milk"),
        *("call the vet", "llamar al casero", "llamó el casero, el alquiler sube a 900"),
    ):
        say(gateway, message)
        assert open_on(gateway) == ["milk", "llamar al casero", "call the vet"], message


def test_a_request_that_cannot_be_served_changes_no_list(gateway):
    gateway.lists.add("tasks", ["wash the car"])
    say(gateway, "add milk to the shopping list")

    say(gateway, "please do me a favor and call my uncle")
    say(gateway, "how much longer until I need to get my car washed")

    assert open_on(gateway) == ["milk", "wash the car"]


def test_follow_ups_are_about_the_list(gateway):
    for message, left in [
        ("start a shopping list", []),
        ("grapes, crackers, cheddar", ["grapes", "crackers", "cheddar"]),
        ("thanks", ["grapes", "crackers", "cheddar"]),
        ("bought grapes and crackers but they were out of cheddar", ["cheddar"]),
        ("put the grapes back on the list", ["grapes", "cheddar"]),
        ("got both", []),
        ("añade tomates a la lista", ["tomates"]),
        ("quítalos", []),
        ("añade atún, tomates y lechuga a la lista", ["atún", "tomates", "lechuga"]),
        ("borra el atún y los tomates", ["lechuga"]),
        ("will you please go back over everything on my list", ["lechuga"]),
    ]:
        say(gateway, message)
        assert open_on(gateway) == left, message


def test_one_request_adds_to_two_lists_and_a_list_can_be_renamed(gateway):
    say(gateway, "put a hat on the packing list and milk on the shopping list")
    say(gateway, "rename the packing list to yosemite")

    assert (open_on(gateway, "yosemite"), open_on(gateway, "shopping")) == (["hat"], ["milk"])


def test_what_must_be_bought_is_read_with_the_tasks_and_with_the_shopping(gateway):
    gateway.lists.add("shopping", ["milk"])
    gateway.lists.add("tasks", ["buy a kettle", "call the bank"])
    say(gateway, "I need to buy stamps")

    to_do, to_buy = (say(gateway, each).text for each in ("what do I have to do?", "what's on the shopping list?"))

    assert [each for each in ("milk", "kettle", "bank", "stamps") if each not in to_do] == ["milk"]
    assert [each for each in ("milk", "kettle", "bank", "stamps") if each not in to_buy] == ["bank"]


def test_every_line_under_a_heading_is_an_item(gateway):
    things = ["face wash", "baking soda", *(f"size {number} socks" for number in range(30))]

    say(gateway, "Packing list\n\n" + "\n\n".join(things) + "\n\nThanks,\nAna")

    assert open_on(gateway, "packing") == things


def test_a_cleared_list_comes_back_with_undo(gateway):
    gateway.lists.add("shopping", ["milk", "eggs"])
    gateway.lists.add("shopping", ["toner"], space="work")

    reply = say(gateway, "clear the shopping list", channel="sms")
    assert reply.actions == ["list.remove"] and "milk, eggs" in reply.text
    assert open_on(gateway) == ["toner"]
    say(gateway, "undo")

    assert open_on(gateway, space="personal") == ["milk", "eggs"]


def test_tasks_have_dates_and_fall_overdue(gateway, clock):
    clock("2026-03-10T12:00Z")
    saved = say(gateway, "add pay the rent to my to do list for tomorrow").saved
    say(gateway, "I need to renew my passport")
    assert [(each.kind, each.text) for each in saved] == [("task", "pay the rent for tomorrow (11 March 2026)")]
    assert say(gateway, "what tasks do I have for tomorrow?").used == saved

    clock("2026-03-12T12:00Z")
    assert say(gateway, "which tasks are overdue?").used == saved
    assert say(gateway, "move the rent task to Friday").actions == ["task.change"]

    assert sorted(texts(gateway.facts())) == ["pay the rent Friday (13 March 2026)", "renew my passport"]
    assert say(gateway, "which tasks are overdue?").text == "Nothing is overdue."


def test_a_private_item_stays_private_on_another_list(gateway):
    gateway.lists.add("party", ["balloons"])
    say(gateway, "keep this private: add a telescope to the gift list")

    say(gateway, "move the telescope to the party list")

    assert [(each.text, each.private) for each in gateway.lists.read()[0].items][1:] == [("telescope", True)]


def test_a_purpose_starts_no_list_and_a_report_is_no_task(gateway):
    say(gateway, "need sunscreen for the beach")
    say(gateway, "paid the nanny")

    assert {each.name: [item.text for item in each.items] for each in gateway.lists.read()} == {
        "shopping": ["sunscreen for the beach"]
    }


def test_a_spanish_name_is_read_past_its_article(gateway):
    say(gateway, "añade tóner a la lista de la oficina")

    assert open_on(gateway, "oficina") == ["tóner"]


def test_a_list_of_allergies_is_a_fact(gateway):
    say(gateway, "allergy list: latex, kiwi")

    assert texts(gateway.facts()) == ["allergy list: latex, kiwi"]


def test_an_item_can_be_off_the_record_private_or_forgotten(gateway):
    say(gateway, "off the record: add pregnancy test to the shopping list")
    say(gateway, "keep this private: add a telescope to the gift list")
    [item] = gateway.lists.read()[0].items
    assert (item.text, item.private) == ("telescope", True)

    say(gateway, "what's on the gift list?")
    gateway.forget("telescope")

    assert files_holding(gateway.home.root, "pregnancy") == files_holding(gateway.home.root, "telescope") == []


@pytest.mark.parametrize(
    ("messages", "left"),
    [
        (["were out of coffee", "se acabo el azucar", "se acabo el partido"], ["coffee", "azucar"]),
        (["we need milk, eggs and ham", "ya compre los huevos", "quita la leche"], ["ham"]),
        (["todo: pay rent, call the bank", "ya pague la renta"], ["call the bank"]),
        (["put cordial on the shopping list", "cordial ✔"], []),
        (["todo: renew my cpr cert", "cpr cert renewed"], []),
        (["Add the following to my gig list. Cables. Gaffer tape."], ["Cables", "Gaffer tape"]),
        (["échale nopales y requesón a la lista del mandado"], ["nopales", "requesón"]),
        (["need from target:\nsocks\nglue"], ["socks", "glue"]),
        (["todo: order boxes", "ya no tengo que lavar el carro"], ["order boxes"]),
        (["start a camping list", "I hate mosquitos"], []),
        (["start a divorce list", "add call Quimby to my divorce list"], ["call Quimby"]),
        (["en privado: pon cita con el abogado en mi calendario el lunes a las 4"], []),
        (["start the car and put the heated seats on"], []),
    ],
)
def test_hurried_wordings_leave_the_right_entries_open(gateway, messages, left):
    for each in messages:
        say(gateway, each)

    assert open_on(gateway) == left


def test_a_pronoun_moves_the_last_item_and_a_bare_name_reads_its_list(gateway):
    say(gateway, "pon guantes en la lista del súper")
    say(gateway, "mejor pásalos a la lista de insumos")

    assert say(gateway, "muéstrame insumos").text == "En tu lista de insumos: guantes."


def test_an_item_that_is_not_there_is_reported_from_the_shopping_list(gateway):
    gateway.lists.add("shopping", ["rice"])
    say(gateway, "add paper towels to the costco list")
    say(gateway, "got everything at costco")

    assert say(gateway, "do we need coffee").text == "No, that is not on it. On your shopping list: rice."
    assert say(gateway, "quita el cafe").text == "No está en tu lista de compras: cafe."


def test_an_item_that_is_erased_from_memory_is_gone_for_good(gateway):
    for text in ("add wombat pie to my list", "erase wombat pie from your memory"):
        say(gateway, text)

    assert files_holding(gateway.home.root, "wombat") == []


def test_an_item_given_in_answer_to_a_private_request_is_private(gateway):
    for text in ("keep this private: add something to my costco list", "condoms"):
        say(gateway, text)

    assert [each.private for each in internals(gateway).store.everything().values()] == [True]
