"""Words that somebody else chose, made fit to show beside our own."""

import re
import unicodedata

# These count as letters or signs, and print as nothing.
_BLANKS = frozenset("\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0\ufffc\U0001d159")
_MOST_MARKS = 3  # on one letter. A pile of them reaches into the lines around it.
_LOOK_ALIKE_SCRIPTS = ("LATIN", "CYRILLIC", "GREEK", "ARMENIAN", "CHEROKEE", "COPTIC", "LISU")
# Latin letters beyond ASCII that pass for an ASCII one.
_LOOK_ALIKE_LATIN = re.compile(r"SMALL CAPITAL|SCRIPT G|ALPHA|IOTA|DOTLESS J|CLICK|BLACKLETTER")


def printable(text: str) -> str:
    """With a space for each control character."""
    return "".join(c if c.isprintable() else " " for c in text)


def one_line(text: str, most: int | None = None) -> str:
    """With one space for each run of what cannot be seen, and cut to `most` characters."""
    kept, marks = [], 0
    for letter in text:
        marks = marks + 1 if unicodedata.category(letter) in ("Mn", "Me") else 0
        if marks <= _MOST_MARKS:
            kept.append(letter if letter.isprintable() and letter not in _BLANKS else " ")
    line = " ".join("".join(kept).split())
    return line if most is None or len(line) <= most else line[: most - 3] + "..."


def is_disguised(name: str) -> bool:
    """Whether it could be read as another name: "operator" with a Cyrillic o, say."""
    if name != one_line(name) or name != unicodedata.normalize("NFKC", name):
        return True
    for word in name.split():
        letters = [unicodedata.name(c, "") for c in word if c.isalpha()]
        scripts = {letter.partition(" ")[0] for letter in letters}
        if len(scripts.intersection(_LOOK_ALIKE_SCRIPTS)) > 1:
            return True
        if any(one.startswith("LATIN") and _LOOK_ALIKE_LATIN.search(one) for one in letters):
            return True
    return False


def shown_name(name: str, most: int = 80) -> str:
    """One that is disguised is spelled out in escapes."""
    return one_line(ascii(name)[1:-1] if is_disguised(name) else name, most)
