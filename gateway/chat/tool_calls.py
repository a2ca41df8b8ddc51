"""Has the ordinary handlers serve what a language model's tool calls ask for. The reply is theirs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from gateway.chat.missing_details import ask_for
from gateway.chat.turn import Turn
from gateway.nlp.messages.forget_requests import ForgetRequest
from gateway.nlp.messages.requests import Request

Handler = Callable[[Turn], None]


@dataclass(frozen=True)
class ToolCalls:
    """The local reading has missed these requests, so nothing is removed or forgotten until the owner says yes."""

    handlers: Sequence[Handler]  # those that serve `turn.requests`
    understand: Handler
    forget: Handler

    def serve(self, turn: Turn, requests: Iterable[Request]) -> None:
        """The facts that were found locally are kept, whatever the model makes of their words."""
        rest, facts, said, to_forget = turn.text, turn.understood.facts, len(turn.sentences), []
        for request in requests:
            before = len(turn.sentences)
            turn.text, turn.prepared = request.text, [request]
            if request.intent == "forget":
                to_forget += [ForgetRequest(each, is_plain=False) for each in request.things]
            elif request.intent.endswith((".remove", ".clear")):
                _ask_first(turn, request)
            else:
                for handle in self.handlers:
                    handle(turn)
            if turn.sentences[before:] or (request.intent == "forget" and request.things):
                rest = rest.replace(request.text, "\n", 1)
        turn.text, turn.prepared = rest.strip(), None
        if turn.sentences[said:] or to_forget:
            self.understand(turn)
            turn.understood.facts, turn.understood.forget = facts, to_forget * (not turn.details.awaits)
            turn.only_asks = turn.only_asks and not facts
        if turn.understood.forget:
            turn.is_command = True
            self.forget(turn)


def _ask_first(turn: Turn, request: Request) -> None:
    """One reply asks one question, so a second removal is only reported as not done."""
    area, _, operation = request.intent.partition(".")
    what = ", ".join(request.things) or request.when or request.text
    if turn.details.awaits:
        turn.say("not_removed", what=what)
    else:
        place = turn.translator.say(f"your_{area}")
        place = f'{place} "{request.list_name}"' if request.list_name else place
        ask_for(
            turn, request, "consent", "may_i_clear" if operation == "clear" else "may_i_remove", what=what, place=place
        )
    turn.take(request, f"{area}.remove")
