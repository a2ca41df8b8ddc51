"""Joining, the People page, and what the other pages show to members."""

import re

from playwright.sync_api import expect

from tests.channels.test_browser import PHONE_SCREEN, press
from tests.household import People
from tests.support import texts


def logged_in(people, person):
    browser = people.app.test_client()
    assert browser.post("/login", data={"token": person.token}).status_code == 302
    return browser


def shown(response):
    return re.sub(r'<script type="application/json" id="phrases">.*?</script>', "", response.text)


def test_a_single_user_sees_one_link_and_a_stranger_sees_no_names(gateway):
    people = People(gateway)
    owner, stranger = logged_in(people, people.owner), people.app.test_client()
    pages = {path: shown(owner.get(path)) for path in ("/", "/lists", "/agenda", "/memory", "/status", "/login")}
    assert [path for path, page in pages.items() if re.search("/people|/join|Olga", page)] == ["/status"]

    ana = people.add("Ana")
    assert 'href="/people"' in owner.get("/").text
    assert not any(re.search("Olga|Ana", shown(stranger.get(path))) for path in ("/login", "/join"))
    assert 'id="check"' not in logged_in(people, ana).get("/status").text


def test_the_join_page_warns_whoever_is_logged_in_and_explains_a_bad_code(gateway):
    people = People(gateway)
    old = people.owner.post("members", name="Ana", phone="+34 600 111 222")
    code = people.owner.post(f"members/{old['id']}/invite")["invite"]

    def join(invite, **options):
        response = people.app.test_client().post("/join", data={"invite": invite}, **options)
        return response.status_code, shown(response)

    assert "You are logged in as Olga" in logged_in(people, people.owner).post("/join", data={"invite": code}).text
    assert join(code, headers={"Origin": "https://elsewhere.example"})[0] == 403
    assert re.search(r"Welcome, Ana.*are yours: \+34600111222\.", join(f" {code.upper()} ")[1], re.DOTALL)
    for invite, status, words in (
        (code, 410, "already been used"),
        (old["invite"], 410, "expired"),
        ("<b>", 404, "not an"),
    ):
        answer = join(invite)
        assert (answer[0], words in answer[1], 'value="<b>"' in answer[1]) == (status, True, False)


def test_a_page_from_an_earlier_login_reads_nothing_as_the_next_member(family):
    browser = logged_in(family, family.ana)
    headers = {"X-CSRF-Token": re.search(r'id="csrf" value="(.+?)"', browser.get("/").text)[1]}
    assert browser.get("/api/facts", headers=headers).status_code == 200

    browser.post("/login", data={"token": family.luis.token})

    assert browser.get("/api/facts", headers=headers).status_code == 403


def test_a_member_is_invited_joins_shares_and_leaves(start_server, browser, page):
    server, errors = start_server(), []
    ana = browser.new_page(locale="es-MX", timezone_id="America/Mexico_City", viewport=PHONE_SCREEN)
    for each in (page, ana):
        each.on("pageerror", lambda error: errors.append(error))
    server.post("facts", text="The spare key is under the <b>blue</b> pot", space="home")
    page.goto(server.link)
    page.get_by_role("link", name="Status").click()
    page.get_by_role("link", name="Invite someone").click()
    page.wait_for_url("**/people")
    press(page, "Invite someone")
    page.get_by_label("Your own name").fill("Olga")
    page.get_by_label("Their name").fill("Ana")
    press(page, "Create the invitation")

    ana.goto(page.get_by_label("Link", exact=True).input_value())
    press(ana, "Unirme")
    token = ana.get_by_label("Token").input_value()
    expect(ana.get_by_role("button")).to_have_text("Copiar")
    me = server.http.get("/api/me", headers={"Authorization": f"Bearer {token}"}).json()
    assert (me["name"], me["language"], me["timezone"]) == ("Ana", "es", "America/Mexico_City")

    press(page, "Close")
    expect(page.locator("#members b")).to_have_text(["Olga", "Ana"])
    press(page, "Share a space")
    page.get_by_label("Its name").fill("Home")
    expect(page.get_by_role("dialog")).to_contain_text("This shares 1 fact")
    page.get_by_role("dialog").get_by_label("Ana").select_option("readers")
    press(page, "Share")
    expect(page.locator("#spaces")).to_contain_text("Read only: Ana")

    ana.goto(f"{server.url}/memory")
    ana.get_by_role("searchbox").fill("spare")
    ana.get_by_role("button", name="<b>blue</b> pot home (compartido) Lo dijo Olga").click()
    expect(ana.get_by_role("dialog").get_by_role("button")).to_have_count(1)  # the one that closes it
    assert "spare" not in ana.url

    server.post("spaces", name="home", writers=[me["id"]])
    ana.goto(server.url)
    ana.get_by_label("Destino").select_option("home")
    expect(ana.locator("#where")).to_contain_text("Olga puede ver")
    ana.get_by_label("Mensaje", exact=True).fill("soy alérgica a las nueces")
    ana.keyboard.press("Enter")
    expect(ana.get_by_label("Destino")).to_have_value("personal")
    ana.locator(".saved .chip").click()
    assert [each["by"] for each in server.get("facts")["facts"]] == ["Olga", "Ana"]
    for _ in range(2):
        press(ana, "Dejar de compartir")
    expect(ana.get_by_role("button", name="Compartir…")).to_be_visible()
    assert texts(server.get("facts")["facts"]) == ["The spare key is under the <b>blue</b> pot"]

    ana.goto(f"{server.url}/people", wait_until="networkidle")
    expect(ana.locator("#members b")).to_have_text(["Olga", "Ana"])
    press(ana, "Darme de baja")
    assert ana.locator("main").evaluate("node => node.scrollWidth <= node.clientWidth")
    with ana.expect_download() as download:
        ana.get_by_role("link", name="Descargar antes").click()
    assert "nueces" in download.value.path().read_text()
    ana.get_by_label("Para confirmar").fill("ana")
    press(ana, "Darme de baja y borrar mi memoria")
    expect(ana.get_by_role("status")).to_contain_text("Te has dado de baja")
    assert ([each["name"] for each in server.get("members")["members"]], errors) == (["Olga"], [])
