"""A result in plain words."""

from ..result import Result

ADVICE = (
    "Check that both photos show the same place. Take the second from near where the first was taken, with the lens "
    "clear and some of the same furniture, edges or texture in view."
)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def headline(result: Result) -> str:
    if result["verdict"] == "not_comparable":
        return f"Not comparable. {result['reason']}"
    if result["changes"]:
        return f"Changed: {counted(len(result['changes']), 'change')}."
    return f"Unchanged. The best candidate scored {result['top_score']:.2f}."


def details(result: Result) -> list[str]:
    """How much was compared and how finely; or, if nothing was, what to try."""
    if result["verdict"] == "not_comparable":
        return [ADVICE] if result.get("cause") in (None, "too_little_shared", "unaligned", "disagreement") else []
    alignment = result["alignment"]
    lines = [
        f"Compared {alignment['overlap_before']:.0%} of the before photo with {alignment['overlap_after']:.0%} of the"
        f" after photo, for changes down to {result['min_size']} px."
    ]
    if "ignored" in result:
        lines.append(f"{result['ignored']['share']:.0%} of the before photo was ignored.")
    if alignment["matrix"] is None:
        lines.append("These views could not be aligned, so the place of a missing object is approximate.")
    return lines


def describe(result: Result) -> str:
    lines = [headline(result) + " Boxes are xmin, ymin, xmax, ymax." * bool(result["changes"])]
    for number, change in enumerate(result["changes"], 1):
        before, after = (list(box.values()) for box in (change["box_before"], change["box_after"]))
        lines.append(
            f"{number:3}. {change['kind'] or 'changed':8}  score {change['score']:.2f}  before {before}  after {after}"
        )
    return "\n".join(lines + details(result))
