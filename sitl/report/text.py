"""Users' text, made harmless for each place where it goes."""

import re

_CONTROL_PICTURES = 0x2400
# ACMI can escape a comma and nothing else. A backslash would swallow the next comma, and a bar splits an event.
_ACMI = str.maketrans({",": "\\,", "\\": "＼", "|": "¦"})
# A spreadsheet takes such a cell for a formula. In many countries it also starts a new cell at a semicolon.
_FORMULA = re.compile(r'(^|;)(?=[\s"]*[-=+@])')


def visible(text: str) -> str:
    """On one line, with a symbol in place of each control character."""
    return "".join(c if c.isprintable() else chr(_CONTROL_PICTURES + ord(c)) if c < " " else "\ufffd" for c in text)


def for_acmi(text: str) -> str:
    return visible(text).translate(_ACMI)


def for_spreadsheet(text: str) -> str:
    return _FORMULA.sub(r"\1'", visible(text))
