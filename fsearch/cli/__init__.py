"""The ``fsearch`` command. Each subcommand is imported lazily, so that help is fast."""

from .commands import main

__all__ = ["main"]
