"""Users' text on a terminal."""


def printable(text: str) -> str:
    """Ids come from files, and a control character in one must not act on the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)
