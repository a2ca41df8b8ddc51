"""Anthropic's Messages API or OpenAI's Chat Completions, streamed, saying whatever the test has lined up."""

import json
import re
import threading

from tests.standins.loopback import Loopback

KEY = "a-key-for-the-stand-in"


class LanguageModelServer(Loopback):
    def __init__(self, vendor):
        self.vendor = vendor
        self.facts, self.reply = [], "A reply from the model."  # `facts` may be a string, to send it as it is
        self.fault = None  # an HTTP status, "hang", "cut" or "garbage"
        self.may_finish = threading.Event()  # clear it to hold a reply after its second word
        self.may_finish.set()
        self.requests = []
        self.calls, self.has_tools = [], True  # each call is a tool's name and its arguments
        self.thinks, self.most_tokens = 0, 64_000  # Anthropic's tokens before the answer, and its model's own cap

    @property
    def settings(self):
        url = self.url + "/v1" * (self.vendor == "openai")
        return {"llm": f"{self.vendor}:a-model", "llm_base_url": url, "llm_api_key": KEY}

    @property
    def prompts(self):
        return [request["messages"][-1]["content"] for request in self.requests]

    def propose(self, text, quote=None, relation="new", number=0):
        self.facts = [*self.facts, {"quote": quote or text, "text": text, "relation": relation, "number": number}]

    def answer(self, request, body):
        asked, is_anthropic = json.loads(body), self.vendor == "anthropic"
        self.requests.append(asked)
        key = request.headers["x-api-key"] or request.headers["Authorization"].removeprefix("Bearer ")
        path = "/v1/messages" if is_anthropic else "/v1/chat/completions"
        status = 401 if key != KEY else 404 if request.path != path else self.fault
        if is_anthropic and asked["max_tokens"] > self.most_tokens:
            status = 400
        is_cut = self.fault == "cut" or (is_anthropic and asked["max_tokens"] <= self.thinks)
        if "tools" in asked and not self.has_tools:  # as Ollama words it
            request.answer(400, {"error": {"type": "api_error", "message": "a-model does not support tools"}})
        elif isinstance(status, int):
            request.answer(status, {"type": "error", "error": {"type": "api_error", "message": "Refused"}})
        elif self.fault == "hang":
            request.rfile.read(1)  # until the client hangs up
        else:
            request.begin(200, "text/event-stream")
            is_structured = "output_config" in asked or "response_format" in asked
            facts = self.facts if isinstance(self.facts, str) else json.dumps({"facts": self.facts})
            pieces = self._pieces(facts, None) if is_structured else self._pieces(self.reply, self.may_finish)
            calls = self._calls(asked["tools"], facts) if "tools" in asked else []
            pieces = ["Let me see."] if "tools" in asked else pieces
            for name, data in (_anthropic_events if is_anthropic else _openai_events)(pieces, calls):
                if is_cut and ("stop" in name or re.search(r'"finish_reason": "', data)):
                    return
                line = f"event: {name}\n" * is_anthropic + f"data: {'<html>' if self.fault == 'garbage' else data}\n\n"
                request.wfile.write(line.encode())

    def _calls(self, tools, facts):
        """A declaration that is not in the vendor's shape raises, which fails the request."""
        shapes = [each if self.vendor == "anthropic" else each["function"] for each in tools]
        assert all(
            each["input_schema" if self.vendor == "anthropic" else "parameters"]["properties"] for each in shapes
        )
        calls = [("save_facts", facts)] * bool(self.facts) + [(name, json.dumps(given)) for name, given in self.calls]
        return [(name, re.findall(r".{1,12}", arguments)) for name, arguments in calls]

    def _pieces(self, text, gate):
        for place, piece in enumerate(re.findall(r"\s*\S+", text)):
            yield piece
            if gate and place:
                gate.wait(30)


def _anthropic_events(pieces, calls):
    def event(name, **data):
        return name, json.dumps({"type": name, **data})

    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "a-model", "content": [], "usage": usage}
    yield event("message_start", message=message)
    yield event("content_block_start", index=0, content_block={"type": "text", "text": ""})
    for piece in pieces:
        yield event("content_block_delta", index=0, delta={"type": "text_delta", "text": piece})
    yield event("content_block_stop", index=0)
    for index, (name, arguments) in enumerate(calls, 1):
        block = {"type": "tool_use", "id": f"toolu_{index}", "name": name, "input": {}}
        yield event("content_block_start", index=index, content_block=block)
        for piece in ["", *arguments]:
            yield event("content_block_delta", index=index, delta={"type": "input_json_delta", "partial_json": piece})
        yield event("content_block_stop", index=index)
    yield event(
        "message_delta", delta={"stop_reason": "tool_use" if calls else "end_turn", "stop_sequence": None}, usage=usage
    )
    yield event("message_stop")


def _openai_events(pieces, calls):
    def chunk(delta, reason=None):
        choices = [{"index": 0, "delta": delta, "finish_reason": reason}]
        return "", json.dumps(
            {"id": "c1", "object": "chat.completion.chunk", "created": 1, "model": "a-model", "choices": choices}
        )

    yield chunk({"role": "assistant"})
    yield from (chunk({"content": piece}) for piece in pieces)
    for index, (name, arguments) in enumerate(calls):
        function = {"name": name, "arguments": ""}
        yield chunk({"tool_calls": [{"index": index, "id": f"call_{index}", "type": "function", "function": function}]})
        yield from (chunk({"tool_calls": [{"index": index, "function": {"arguments": each}}]}) for each in arguments)
    yield chunk({}, "tool_calls" if calls else "stop")
    yield "", "[DONE]"
