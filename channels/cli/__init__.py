"""The `recuerda` command."""

from typing import Any

import click

from channels.cli import coding, data, facts, household, output, running
from gateway.base.errors import RecuerdaError, error_body


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Shows an expected failure as a message instead of a traceback."""
        as_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except RecuerdaError as error:
            if as_json:
                output.show_json(error_body(error.code, str(error)))
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="recuerda")
def main() -> None:
    """One memory for your assistant, kept in RECUERDA_HOME (~/.recuerda)."""


for group in (facts, running, data, coding, household):
    for command in group.COMMANDS:
        main.add_command(command)
