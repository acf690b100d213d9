"""Sentences that several findings share."""


def how_many_significant(passed: int, total: int, noun: str) -> str:
    if passed == total:
        return f"Every {noun} is significant." if total != 1 else f"The {noun} is significant."
    if not passed:
        return f"No {noun} is significant."
    return f"Of the {noun}s, {passed:,} {'is' if passed == 1 else 'are'} significant."
