"""The words of a sweep's message."""

from tasks.results.outcome import printable

MOST_LISTED = 5  # of each kind. Some services take only 2,000 characters
MOST_CHARACTERS = 64  # of a name. A name and its reason have twice that between them
# One message goes to any service, so no one way of escaping will do. Whatever could end a code span, mention
# someone, or be read as HTML or as a webhook's placeholder becomes its full-width look-alike.
_LOOK_ALIKES = {ord(character): ord(character) + 0xFEE0 for character in "`<>@&{}[]\\"}


def compose(
    swept: str, ready: list[str], to_check: dict[str, str], failed: dict[str, str], link: str
) -> tuple[str, str]:
    """The subject and the body. `to_check` and `failed` give a reason for each clip."""
    kinds = {"newly failed": failed, "to check": to_check, "ready": dict.fromkeys(ready, "")}
    lines = [f"Sweep of {_plain(swept)}. Review: {link}"]
    for kind, clips in kinds.items():
        if clips:
            lines += ["", f"{kind.capitalize()}:"]
            lines += [f"- {_line(clip, clips[clip])}" for clip in list(clips)[:MOST_LISTED]]
            lines += [f"- {len(clips) - MOST_LISTED} more"] * (len(clips) > MOST_LISTED)
    counts = ", ".join(f"{len(clips)} {kind}" for kind, clips in reversed(kinds.items()) if clips)
    return f"Matteflow: {counts}", "\n".join(lines)


def _line(clip: str, reason: str) -> str:
    room = 2 * MOST_CHARACTERS - min(len(clip), MOST_CHARACTERS)
    return _plain(clip) + f": {_plain(reason, room)}" * bool(reason)


def _plain(text: str, most: int = MOST_CHARACTERS) -> str:
    """Text that may hold a file's name, as a code span, in which chat services read no markup."""
    if len(text) > most:
        text = f"{text[: most // 2]}...{text[-(most // 2) :]}"
    return f"`{printable(text).translate(_LOOK_ALIKES)}`"
