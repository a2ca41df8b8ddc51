"""MEMORY.md's sections: where a new fact goes, and which older lines may move."""

from datetime import UTC, datetime

from layers.fact import Fact
from tests.internals import internals
from tests.support import append, edit, memory_file, say


def sections(gateway):
    found = {}
    for line in memory_file(gateway).read_text().splitlines():
        if line.startswith("## "):
            lines = found[line[3:]] = []
        elif line.startswith("- "):
            lines.append(line[2:].partition(" <!--")[0])
    return found


def from_the_release(gateway, *facts):
    """Stores facts as the first release did: with tags from words, and no reading."""
    said_at = datetime(2026, 1, 5, tzinfo=UTC)
    internals(gateway).store.commit([Fact(text, tags=(*tags,), said_at=said_at) for text, *tags in facts])


def test_facts_are_sorted_by_what_and_whom_they_are_about(gateway):
    page = {
        "Health": ["I am allergic to penicillin", "I take sertraline every morning"],
        "Family": ["My daughter is called Maya", "Maya plays the violin", "My brother lives in Leeds"],
        "Pets": ["Our dog is called Gumbo", "Gumbo is a beagle"],
        "Car": ["The last oil change was at 61,200 miles"],
        "Money": ["Acme owes me $2400"],
    }
    said = [text for facts in page.values() for text in facts]
    for index in (1, 2, 4, 8, 5, 3, 7, 6, 0):
        gateway.save(said[index])

    assert [*sections(gateway).items()] == [*page.items()]


def test_the_owners_tag_decides_and_a_line_follows_a_change_of_tags(gateway):
    fact = gateway.save("I drive a Kia", tags=["work"]).fact
    assert sections(gateway) == {"Work": ["I drive a Kia"]}

    gateway.editor.change(fact.id, tags=["money"])
    internals(gateway).store.catch_up(thoroughly=True)
    gateway.catch_up()

    assert (sections(gateway), gateway.facts()[0].tags) == ({"Money": ["I drive a Kia"]}, ("money",))


def test_an_upgrade_moves_only_the_lines_that_nobody_touched(open_gateway):
    old = open_gateway(embedding_model="off")
    from_the_release(
        old,
        ["The last oil change was at 61,200 miles", "health"],
        ["Acme owes me $2400", "invoices"],
        ["I live in Leeds"],
        ["I drive a Kia"],
        ["My rent is 900 a month"],
    )
    edit(path := memory_file(old), "Leeds", "Porto")
    edit(path, "- My rent is", "It is due a service.\n\n- My rent is")
    append(path, "\n## Ana\n\nShe is my oldest friend.\n\n### Money\n\n- I owe her 20\n")
    old.close()

    (gateway := open_gateway()).catch_up()

    assert sections(gateway) == {
        "Car": ["The last oil change was at 61,200 miles"],
        "Money": ["Acme owes me $2400", "My rent is 900 a month"],
        "Other": ["I live in Porto", "I drive a Kia"],
        "Ana": ["I owe her 20"],
    }
    assert "-->\nIt is due a service.\n" in path.read_text() and "She is my oldest friend." in path.read_text()
    assert [each.tags for each in gateway.facts()[:2]] == [("health",), ("invoices",)]
    assert gateway.health().pending == 0
    gateway.save("The last oil change was at 61,200 miles")
    assert "Health" not in sections(gateway)


def test_a_replacement_stays_under_the_owners_heading_and_in_its_place(gateway):
    for text in ("My rent is 900 a month", "Acme owes me $2400"):
        gateway.save(text)
    edit(memory_file(gateway), "## Money", "## Bills")

    say(gateway, "change my rent to 950")

    assert sections(gateway) == {"Bills": ["My rent is 950 a month", "Acme owes me $2400"]}


def test_headings_follow_the_language_of_the_page(gateway):
    for text in (
        "Soy alérgica a la penicilina",
        "Vivo en Logroño",
        "Mi hermano es profesor",
        "Mi gata se llama Trufa",
        "Mi plato favorito es la paella",
        "Pago 700 euros de alquiler",
    ):
        gateway.save(text)
    append(memory_file(gateway), "\n## Trabajo\n\n- Entro a las ocho\n")

    assert "work" in gateway.facts()[-1].tags
    assert [*sections(gateway)] == ["Salud", "Familia", "Mascotas", "Casa", "Dinero", "Preferencias", "Trabajo"]
    assert memory_file(gateway).read_text().startswith("# Memoria\n")
