"""Parse long JSON without stopping a server's other threads.

orjson holds the interpreter's lock until it has finished, which takes half a second for 60 MB. The
standard parser lets others run whenever it calls back into Python, and it sees repeated keys too.
"""

import json
import re
from math import isfinite
from typing import Any

from panelscore.panels.limits import let_others_run

_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_MOST_DIGITS = 18  # orjson reads a whole number beyond 64 bits as a float


def parse_gently(body: bytes) -> Any:
    """Return what orjson would. Return None for anything that it refuses or may read otherwise."""
    if _SURROGATE.search(body):
        return None
    try:
        let_others_run()
        text = body.decode()
        let_others_run()
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(made := dict(pairs)) < len(pairs):
        raise ValueError("A key is repeated.")
    return made


def _float(text: str) -> float:
    if not isfinite(number := float(text)):
        raise ValueError("A number is not finite.")
    return number


def _integer(text: str) -> int:
    if len(text) > _MOST_DIGITS:
        raise ValueError("A whole number is too long.")
    return int(text)


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_float=_float, parse_int=_integer, parse_constant=_float
)
