"""Bruker OPUS, GRAMS SPC and JCAMP-DX readers for fsearch."""

import fsearch as fs


@fs.hookimpl
def fsearch_readers() -> dict[str, str]:
    """Return the import path of the reader for each file suffix."""
    module = "fsearch_instruments.readers"
    return {
        ".#": f"{module}:read_opus",
        ".spc": f"{module}:read_spc",
        **dict.fromkeys([".jdx", ".dx", ".jcamp", ".jcm"], f"{module}:read_jcamp"),
    }
