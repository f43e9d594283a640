"""A result in plain words."""

from collections import Counter
from typing import Any

from ..findings import findings
from ..result import Result

ADVICE = (
    "Check that both photos show the same place. Take the second from near where the first was taken, with the lens "
    "clear and some of the same furniture, edges or texture in view."
)
CAUSES_WITH_ADVICE = (None, "too_little_shared", "unaligned", "disagreement")
MOST_OF_A_VIEW = 0.7


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def headline(result: Result) -> str:
    if result["verdict"] == "not_comparable":
        return f"Not comparable. {result['reason']}"
    if result["changes"]:
        return f"Changed: {counted(len(findings(result)), 'change')}."
    return "Unchanged."


def tally(result: Result) -> str:
    """Such as "2 added, 1 chair moved"."""
    counts = Counter(finding.words for finding in findings(result))
    return ", ".join(f"{count} {words}" for words, count in counts.items())


def summary(result: Any) -> str:
    """For a reader who has never seen this tool. It also takes a job's errors and unpaired photos."""
    if result["verdict"] not in ("changed", "unchanged"):
        return result["reason"]
    sentences = [f"{tally(result)}." if result["changes"] else "Nothing changed."]
    if "ignored" in result:
        sentences.append(f"{result['ignored']['share']:.0%} of the view was left out on purpose.")
    elif (share := result["alignment"]["overlap_before"]) < MOST_OF_A_VIEW:
        sentences.append(f"Only {share:.0%} of the before photo could be seen in the after photo.")
    return " ".join(sentences)


def details(result: Result) -> list[str]:
    """How much was compared and how finely; or, if nothing was, what to try."""
    if result["verdict"] == "not_comparable":
        return [ADVICE] if result.get("cause") in CAUSES_WITH_ADVICE else []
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
    """For a terminal."""
    endings = {
        "changed": " Boxes are xmin, ymin, xmax, ymax.",
        "unchanged": f" The best candidate scored {result['top_score']:.2f}.",
    }
    lines = [headline(result) + endings.get(result["verdict"], "")]
    for finding in findings(result):
        before, after = finding.boxes.astype(int).tolist()
        lines.append(
            f"{finding.number:3}. {finding.words:8}  score {finding.score:.2f}  before {before}  after {after}"
        )
    return "\n".join(lines + details(result))
