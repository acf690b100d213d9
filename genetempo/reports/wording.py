"""Wording that several views share."""

_ACRONYMS = ("fdr", "rmse", "tom")


def words(name: str) -> str:
    """A column's or an output's name, as a title."""
    text = " ".join(word.upper() if word in _ACRONYMS else word for word in name.split("_"))
    return text[:1].upper() + text[1:]


def how_many_significant(passed: int, total: int, noun: str) -> str:
    if passed == total:
        return f"Every {noun} is significant." if total != 1 else f"The {noun} is significant."
    if not passed:
        return f"No {noun} is significant."
    return f"Of the {noun}s, {passed:,} {'is' if passed == 1 else 'are'} significant."
