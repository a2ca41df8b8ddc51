"""`recuerda hook`: one event from a coding agent on stdin, and any context for it on stdout.

The agent waits for it at every step, so the usual path imports little beyond json and socket. It always exits 0.
"""

import json
import os
import signal
import sys

LAST_MOMENT = 0.85  # seconds, after which it leaves whatever it is doing


def run(arguments: list[str]) -> None:
    signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    signal.setitimer(signal.ITIMER_REAL, LAST_MOMENT)
    try:
        from channels.hooks.relay import relay

        program = arguments[arguments.index("--agent") + 1] if "--agent" in arguments else ""
        reported = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", errors="replace"))
        if output := relay(reported, program, personal="--personal" in arguments):
            print(json.dumps(output), flush=True)
    except BaseException as error:  # noqa: BLE001 - any other status would disturb the agent, and 2 erases the prompt
        print(f"recuerda hook: {type(error).__name__}: {error}", file=sys.stderr, flush=True)
    finally:
        os._exit(0)
