"""Options that many commands share."""

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, in the same shape as the HTTP API.")
space_option = click.option("--space", help="Stay inside this space, such as a project.")
