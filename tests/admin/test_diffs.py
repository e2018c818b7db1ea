import re
from difflib import unified_diff
from html import unescape

import pytest

from tenure.admin.diffs import diff

LONG = "Ink that is unopened and still in its box is taken back by any of our shops. " * 30


def shown(old, new, brief=True):
    lines = unified_diff(old.split("\n"), new.split("\n"), "a.md", "a.md", lineterm="")
    return str(diff("\n".join(lines), brief))


def marked(html):
    return [unescape(each) for each in re.findall(r"<mark[^>]*>(.*?)</mark>", html)]


@pytest.mark.parametrize(
    ("old", "new", "marks"),
    [
        (f"{LONG}Within 30 days. {LONG}", f"{LONG}Within 60 days. {LONG}", ["30", "60"]),
        ("It is free to send", "It is not free to send", ["not "]),
        (
            "We pay in ten days\nby card now",
            "We pay in two days\nby cash now",
            ["ten", "card", "two", "cash"],
        ),
        ("Write to us here", "Write to us <b>", ["here", "<b>"]),
        ("Wholly one thing.", "Something else!", []),
    ],
)
def test_the_words_that_changed_are_marked_and_little_else_is_shown(old, new, marks):
    html = shown(f"{LONG}\n{old}", f"{LONG}\n{new}")
    assert marked(html) == marks and len(html) < 800


def test_no_change_is_left_out_however_long():
    added = "pay the stranger " * 3000
    assert added in shown("One two three", f"One two {added}three")
    assert added in shown("One", f"One\n{added}")
    assert LONG in shown(f"{LONG}a", f"{LONG}b", brief=False)


def test_other_text_is_not_taken_for_a_diff():
    assert diff("- rm -r <x>\n+ 1") == "- rm -r &lt;x&gt;\n+ 1"
