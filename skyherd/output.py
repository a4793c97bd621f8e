"""Results on standard output, for a person or for a script."""

from collections.abc import Mapping
from typing import Any

import msgspec


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that it cannot steer a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def show(result: Mapping[str, Any], as_json: bool) -> None:
    """One JSON object, or a line for each key with its entry in `intervals` beside it."""
    if as_json:
        print(msgspec.json.encode(result).decode())
        return
    intervals = result.get("intervals", {})
    width = max(map(len, result))
    for key, value in result.items():
        if key != "intervals":
            interval = intervals.get(key)
            tail = f"  (95%: {_text(interval[0])} to {_text(interval[1])})" if interval else ""
            print(f"{key:<{width}}  {_text(value)}{tail}")


def _text(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(
            f"{_text(k)} ({_text(v)})" if isinstance(v, Mapping) else f"{_text(k)} {_text(v)}" for k, v in value.items()
        )
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return printable(str(value))
