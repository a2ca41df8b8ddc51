"""Members tell secrets in every way, and share spaces. Then each of them tries every way to learn the others'."""

import logging
import tempfile
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path

import pytest
import time_machine
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from gateway.app.gateway import Gateway
from gateway.base.settings import validated
from layers.fact import now
from tests.internals import internals
from tests.isolation import probes
from tests.isolation.world import ADDRESSES, NAMES, PHONES, SPACES, TOPIC, WAYS, World
from tests.standins.language_models import LanguageModelServer
from tests.standins.supermemory import Supermemory
from tests.standins.twilio import Twilio
from tests.support import MAIL_SETTINGS, cloud_settings, files_holding

names, groups = st.sampled_from(NAMES), st.lists(st.sampled_from(NAMES), max_size=2, unique=True)
steps = st.one_of(
    st.tuples(st.just("tell"), names, st.sampled_from(WAYS), st.sampled_from(SPACES)),
    st.tuples(st.just("tell"), names, st.sampled_from(WAYS), st.sampled_from(SPACES[1:])),
    st.tuples(st.just("share"), names, st.sampled_from(SPACES[1:]), groups, groups),
)
EVERY_WAY = [
    ("tell", "Luis", "api", "work"),
    ("share", "Ana", "work", ["Luis"], []),
    ("share", "Olga", "flat", ["Luis"], ["Ana"]),
    *(("tell", NAMES[n % 3], way, "personal") for n, way in enumerate(WAYS)),
    *(("tell", "Ana", way, "work") for way in WAYS),
    ("share", "Olga", "flat", [], ["Ana"]),
    *(("tell", name, "api", "flat") for name in NAMES),
]


@contextmanager
def opened(models, mail_servers):
    with ExitStack() as stack:
        services = [stack.enter_context(each) for each in (Supermemory(), Twilio(), LanguageModelServer("openai"))]
        cloud, twilio, llm = services
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()), "home")
        smtp = {name: value for name, value in mail_servers.settings.items() if name != "imap_url"}
        values = {
            "home": home,
            "recall_deadline_ms": 10_000,
            **cloud_settings(cloud),
            **twilio.settings,
            **llm.settings,
        }
        mail_servers.sent.clear()
        yield World(stack.enter_context(Gateway(validated(values | MAIL_SETTINGS | smtp), models))), *services


def words_in(text, secrets):
    return [each.word for each in secrets if each.word in str(text).lower()]


def everything_said_to(world, name, mcp):
    """Yields each answer that the member and their agent can get, with a name for the way that it was asked for."""
    person, agent = world.people[name], world.client(world.agents[name])
    person.post("feed")
    yield "the feed", world.client().get(person.get("feed")["url"]).text
    for question in probes.QUESTIONS:
        yield from ((question, ask(name, question)) for ask in (world.text, world.write))
        yield question, person.say(question)
    for space in (None, *SPACES[1:]):
        for call in probes.calls(world.app, space):
            is_once = space and "space" not in call.values
            if not (call.route in probes.FINAL or is_once or call.route.startswith("DELETE /api/spaces")):
                clients = [person.http, agent] if "/api/agent/" in call.route else [person.http]
                yield from ((call.route, call.send(client).text) for client in clients)
        for token in (person.token, world.agents[name]):
            yield from (("MCP", answer) for answer in probes.mcp_answers(mcp, token, space))


def check_others_ids_are_unknown(world, name, mcp):
    """A route that also takes words may find something of the member's own, as ids and secrets are both gibberish."""
    person, secrets = world.people[name], world.hidden_from(name)
    hidden = sorted({key for each in secrets for key in each.ids if "#" not in key} - world.ids_of(person))

    def answers(target):
        tools = [*probes.mcp_answers(mcp, world.agents[name], None, target)]
        sent = [(call, call.send(person.http)) for call in probes.calls(world.app, None, target)]
        assert words_in([tools, [response.text for _, response in sent]], secrets) == []
        by_id = {call.route: response for call, response in sent if not call.takes_words}
        return {route: (each.status_code, each.status_code == 200 or each.text) for route, each in by_id.items()}

    unknown = answers(probes.UNKNOWN_ID)
    for target in hidden[:: len(hidden) // 6 + 1]:
        assert answers(target) == unknown


def own_texts(world, name):
    """Returns the secrets that are in the member's own current facts and reminders."""
    store = internals(world.people[name].gateway).store
    own = [each for each in world.secrets if each.known_to == {name}]
    return words_in([[each.text for each in store.facts.list()], store.reminders.waiting()], own)


@pytest.mark.slow
@settings(max_examples=settings().max_examples // 30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@example(EVERY_WAY)
@given(st.lists(steps, min_size=12, max_size=25))
def test_nothing_of_one_member_reaches_another(models, mail_servers, caplog, script):
    caplog.clear()
    caplog.set_level(logging.INFO)
    with opened(models, mail_servers) as (world, cloud, twilio, llm), probes.mcp_client(world.app) as mcp:
        for action, *arguments in script:
            getattr(world, action)(*arguments)
        world.run_jobs()

        for name, person in world.people.items():
            hidden, others = world.hidden_from(name), {each: own_texts(world, each) for each in NAMES if each != name}
            llm.requests.clear()
            said = [*everything_said_to(world, name, mcp)]
            check_others_ids_are_unknown(world, name, mcp)

            assert [(way, found) for way, answer in said if (found := words_in(answer, hidden))] == []
            assert words_in(llm.requests, hidden) == []
            assert {each: own_texts(world, each) for each in others} == others
            assert {*own_texts(world, name)} <= {*words_in(said, world.secrets)}  # the probes do find what they may
            assert llm.requests
            for place in person.gateway.home.root.iterdir():
                if place.name not in ("members", "household"):
                    assert [each.word for each in hidden if files_holding(place, each.word)] == []

        with time_machine.travel(now() + timedelta(hours=3)):  # the reminders are sent
            world.run_jobs()
        for name, person in world.people.items():
            prefix = f"{person.gateway.settings.supermemory_namespace}_"
            in_cloud = [each for each in cloud.calls if str(each.namespace).startswith(prefix)]
            texts = [each for each in twilio.sent if each["To"] == PHONES[name]]
            mails = [mail.get_content() for to, mail in mail_servers.sent if ADDRESSES[name] in to]
            assert in_cloud and mails
            assert words_in([in_cloud, texts, mails], world.hidden_from(name)) == []
        for name in NAMES[::-1]:
            final = [
                each for each in probes.calls(world.app, "work") if each.route in probes.FINAL or "spaces" in each.path
            ]
            assert words_in([each.send(world.people[name].http).text for each in final], world.hidden_from(name)) == []
        private = [each for each in world.secrets if each.space_id is None or not each.is_shareable]
        assert [each.word for each in private if files_holding(world.owner.gateway.home.household, each.word)] == []
        assert words_in(caplog.text, world.secrets) == []


def test_a_reader_who_tries_to_change_anything_gets_the_reply_for_an_id_that_does_not_exist(open_gateway):
    world = World(open_gateway(embedding_model="off"))
    world.share("Ana", "flat", [], ["Luis"])
    for way in ("api", "agent", "list", "event", "rule"):
        world.tell("Ana", way, "flat")
    ana, luis = world.people["Ana"], world.people["Luis"]
    before = internals(ana.gateway).store.everything()

    def answers(target):
        changes = [
            each for each in probes.calls(world.app, None, target) if target in each.path or "forget" in each.path
        ]
        return {each.route: each.send(luis.http).json for each in changes if "/agent/" not in each.route}

    assert len(before) == 5
    unknown = answers(probes.UNKNOWN_ID)
    differing = [(route, got) for target in before for route, got in answers(target).items() if got != unknown[route]]
    assert differing == []
    ana.gateway.pull()
    assert internals(ana.gateway).store.everything() == before
    assert len(luis.get("recall", q=TOPIC)["hits"]) >= 3
