"""The `ppe-eval` command: finds the subcommand, and turns errors into one message and an exit code."""

import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from ppe_eval import __version__
from ppe_eval.base.errors import PpeError

COMMANDS = (
    "run",
    "audit",
    "recommend",
    "gate",
    "wrap",
    "proxy",
    "import",
    "rules",
    "show",
    "report",
    "stats",
    "list",
    "init",
)
_MODULES = {"import": "import_", "list": "list_"}


class CommandFailure(click.ClickException):
    def __init__(self, message: str, exit_code: int) -> None:
        from ppe_eval.report.escape import printable

        super().__init__(printable(message))  # it can quote a file's name
        self.exit_code = exit_code  # type: ignore[misc]


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"ppe_eval.cli.{_MODULES.get(cmd_name, cmd_name)}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except PpeError as error:
            raise CommandFailure(str(error), error.exit_code) from error
        except (KeyboardInterrupt, click.Abort) as error:
            raise CommandFailure("interrupted", PpeError.exit_code) from error
        except MemoryError as error:  # reported without importing anything, which could fail in the same way
            print("Error: could not finish: out of memory", file=sys.stderr)
            raise click.exceptions.Exit(PpeError.exit_code) from error
        except Exception as error:
            if os.environ.get("PPE_EVAL_DEBUG"):
                raise
            from ppe_eval.base.redact import cause_of

            # Exit 1 would read as a failed gate, and a crash's message can quote a log.
            cause = cause_of(error)
            raise CommandFailure(
                f"could not finish: {cause} (PPE_EVAL_DEBUG=1 shows where)", PpeError.exit_code
            ) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="ppe-eval")
def main() -> None:
    """Measure what context compaction loses in coding-agent sessions.

    Start with `ppe-eval run --suite constraints`. It needs no key and no network.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # not every terminal has every character
