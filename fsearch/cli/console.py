"""Terminal output, including single-line errors and warnings."""

import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import click

from ..utils.errors import InputError, InterruptedWarning
from ..utils.messages import Message, Parameter

EXIT_INTERRUPTED = 130  # 128 + SIGINT, as shells report it


class ErrorHandlingGroup(click.Group):
    """A command group that reports exceptions as a message and an exit status."""

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = _WarningPrinter()
            warnings.filterwarnings("ignore", category=InterruptedWarning)
            try:
                return super().invoke(ctx)
            except click.ClickException, click.exceptions.Exit, click.Abort:
                raise
            except KeyboardInterrupt:
                print_line("Interrupted.", err=True)
                ctx.exit(EXIT_INTERRUPTED)
            except Exception as error:
                if ctx.params["debug"]:
                    raise
                command = self.get_command(ctx, ctx.invoked_subcommand or "") or self
                raise click.ClickException(_format_error(error, command)) from error


class _WarningPrinter:
    """Prints one warning per category and source location, because fits in a loop repeat them."""

    def __init__(self) -> None:
        self._seen: set[tuple[type[Warning], str, int]] = set()

    def __call__(
        self,
        message: Warning | str,
        category: type[Warning],
        filename: str,
        lineno: int,
        file: Any = None,
        line: str | None = None,
    ) -> None:
        if (key := (category, filename, lineno)) not in self._seen:
            self._seen.add(key)
            first_line = str(message).strip().partition("\n")[0]
            print_line(f"Warning: {first_line}", err=True)


def _format_error(error: Exception, command: click.Command) -> str:
    parts = [error, *getattr(error, "__notes__", ())]
    text = " ".join(render_message(part, command) for part in parts)
    if isinstance(error, InputError):
        return text
    return f"{type(error).__name__}: {text} (fsearch --debug ... shows the traceback.)"


def render_message(message: str | Exception, command: click.Command | None = None) -> str:
    """Spell parameter references as options of `command`, by default the running command."""
    command = command or click.get_current_context().command
    options = {option.name: option for option in command.params if isinstance(option, click.Option)}

    def format_parameter(parameter: Parameter) -> str:
        option, value = options.get(parameter.name), parameter.value
        if option is None:
            return str(parameter)
        if value is False and f"no_{option.name}" in options:
            return options[f"no_{option.name}"].opts[0]
        if value is False and option.secondary_opts:
            return option.secondary_opts[0]
        return option.opts[0] if value is ... or option.is_flag else f"{option.opts[0]} {value!r}"

    return Message(t"{message}").render(format_parameter)


def print_line(text: str = "", *, err: bool = False, nl: bool = True) -> None:
    """Print `text`. A closed pipe is ignored, so that output files are still written."""
    stream = sys.stderr if err else sys.stdout
    encoding = stream.encoding or "utf-8"
    text = text.encode(encoding, "backslashreplace").decode(encoding)
    try:
        click.echo(text, err=err, nl=nl)
    except BrokenPipeError:
        with open(os.devnull, "wb") as null_device:
            os.dup2(null_device.fileno(), stream.fileno())


def format_label(name: object) -> str:
    """Format a label for the terminal, without a trailing ``.0`` or control characters."""
    text = f"{name:.10g}" if isinstance(name, float) else str(name)
    return text if text.isprintable() else repr(text)


def print_columns(rows: Sequence[Sequence[str]]) -> None:
    """Print rows of cells in aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print_line("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())
