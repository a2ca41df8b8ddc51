"""Replies to what needs no memory: requests that Recuerda cannot serve, help, the date, and small talk."""

from datetime import tzinfo

from gateway.base.results import Context
from gateway.chat.turn import Turn
from gateway.nlp import commands

_SURE = 0.8


def answer_about_itself(zone: tzinfo, turn: Turn) -> None:
    """Says what it can do, or what day and time it is."""
    for request in turn.requests:
        if request.chance("help") > _SURE:
            turn.say("abilities")
            turn.take(request, "help")
        elif request.chance("clock") > _SURE:
            local = turn.message.at.astimezone(zone)
            day = f"{turn.translator.weekdays([local.weekday()])} {turn.translator.day(local.date())}"
            turn.say("now", day=day, time=f"{local:%H:%M}", zone=turn.translator.zone(local))
            turn.take(request, "clock")


def decline(turn: Turn) -> None:
    """Says once that it cannot do what was asked. A language model's reply takes the place of this."""
    if turn.understood.has_unsupported:
        turn.say("cannot_do_rest" if turn.sentences else "cannot_do")
        turn.actions.append("unsupported")


def make_small_talk(turn: Turn, opening: Context | None) -> None:
    """Answers a message that no handler did. `opening` is given if the message starts a conversation."""
    is_brief = len(turn.message.text.split()) <= 4
    is_greeting = is_brief and commands.is_greeting(turn.message.text)
    turn.say("hello" if is_greeting else "noted" if is_brief else "small_talk")
    if opening and (tasks := opening.sections["tasks"][:3]):
        turn.say("open_tasks", tasks)
