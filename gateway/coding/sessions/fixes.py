"""Tracks a failed command until it succeeds, and describes the fix as a rule."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from gateway.base.agent_requests import Step
from gateway.nlp.lexicon import any_of
from gateway.store.sessions import Failure

MOST_FAILURES, MOST_STEPS_BETWEEN, LONGEST_COMMAND, LONGEST_ERROR = 5, 4, 160, 160
FIXED_WITHIN = timedelta(minutes=30)

_READ_ONLY = re.compile(
    any_of(r"""ls, cat, head, tail, grep, rg, find, fd, pwd, which, type, echo, wc, less, tree, stat, file, diff, test,
    \[, sed -n, env, printenv, cd, sleep, ps, man, git (?:status|diff|log|show|branch|grep|blame),
    \S+ (?:list|show|ls), .* (?:--version|--help|-h|-V)""")
    + "(?: |$)"
)
_SHELL_NOISE = re.compile(r"^(?:cd \S+ *(?:&&|;) *)+| *2>&1| *\| *(?:tail|head)\b[^|;&]*$")
_NAMES_AN_ERROR = re.compile(
    any_of(r"""error, exception, fatal, ERR!, not found, no such, denied, refused, cannot, can't, unable, missing,
    unknown, unrecogni[sz]ed, invalid"""),
    re.IGNORECASE,
)
_HANDLES_FILES = ("rm", "mv", "cp", "touch", "chmod", "mkdir", "git", "open", "code")
# Errors of work in progress, which the next edit fixes and nobody needs to remember.
_ROUTINE_ERROR = re.compile(
    r"assert|SyntaxError|IndentationError|NameError|TypeError|AttributeError|\bFAILED\b|expected|TS\d{4}|\.\w+:\d+",
    re.I,
)


class Fix(NamedTuple):
    """The text of the two entries that a fix makes."""

    error: str
    rule: str


def is_read_only(command: str) -> bool:
    """Whether the command changes nothing, in which case it is not a fix and triggers no rule."""
    return bool(_READ_ONLY.match(bare := _bare(command))) and not re.search(r"&&|;|>|\n", bare)


def track(failures: list[Failure], step: Step) -> Iterator[Fix]:
    """Updates `failures` in place with the step, and yields the fixes that the step completes."""
    failures[:] = [each for each in failures if step.at - each.at <= FIXED_WITHIN][-MOST_FAILURES:]
    if step.kind == "edit":
        for failure in failures:
            failure.edits_since = [*dict.fromkeys([*failure.edits_since, step.text])][: MOST_STEPS_BETWEEN + 1]
        return
    command = _bare(step.text)
    if not command or len(command) > LONGEST_COMMAND or "\n" in step.text.strip() or is_read_only(command):
        return
    if step.error is not None:
        failures[:] = [each for each in failures if each.command != command]
        failures += [Failure(command, error, step.at)] if (error := _error_in(step.error)) else []
        return
    for failure in [*failures]:
        if failure.command == command or _is_a_variant(failure, command):
            failures.remove(failure)
            if rule := _rule(failure, command):
                yield Fix(f"`{failure.command}` failed: {failure.error}", rule)
        elif not re.match(r"git (?:add|commit|push)\b", command):
            failure.commands_since = [*failure.commands_since, command][: MOST_STEPS_BETWEEN + 1]


def _bare(command: str) -> str:
    return " ".join(_SHELL_NOISE.sub("", command.strip()[:2000]).split()).replace("`", "'")


def _rule(failure: Failure, command: str) -> str | None:
    """Words the fix as a rule. Returns None for a plain retry, a routine error, or too many steps in between."""
    commands, edits = failure.commands_since, failure.edits_since
    when = f'When `{failure.command}` fails with "{failure.error}"'
    if len(commands) > 2 or len(edits) > 2 or _ROUTINE_ERROR.search(failure.error):
        return None
    if commands:
        return f"{when}, run {' and '.join(f'`{each}`' for each in commands)} first"
    if edits:
        return f"{when}, look at {' and '.join(f'`{each}`' for each in edits)}, where it was fixed"
    if command != failure.command:
        return f'Run `{command}` rather than `{failure.command}`, which fails with "{failure.error}"'
    return None


def _is_a_variant(failure: Failure, command: str) -> bool:
    """Whether the command is the failed one with a wrapper, an added flag, or another program on the same arguments."""
    old, new = failure.command.split(), command.split()
    added = [word for word in new if word not in old]
    is_wrapped = new[-len(old) :] == old and new[0] not in _HANDLES_FILES
    has_a_flag_more = all(word in new for word in old) and added[:1] != [] and added[0].startswith("-")
    is_another_program = len(old) > 1 and old[1:] == new[-len(old) + 1 :] and new[0] not in (old[0], *_HANDLES_FILES)
    return is_wrapped or has_a_flag_more or is_another_program


def _error_in(output: str) -> str:
    lines = [" ".join(line.split()).removeprefix("E ") for line in output.splitlines()]
    lines = [line for line in lines if line and not re.match(r"Exit code \d+$|[=_-]{3}|Traceback|ERROR \S+$", line)]
    exceptions = [line for line in lines if re.match(r"[\w.]+(?:Error|Exception): ", line)]
    best = exceptions[-1:] or [line for line in lines if _NAMES_AN_ERROR.search(line)][:1] or lines[-1:]
    return "".join(best)[:LONGEST_ERROR].replace('"', "'").replace("`", "'")
