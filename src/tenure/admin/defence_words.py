"""Defences and their trials in plain words."""

from tenure.core.evals.hardening import NOTHING_HELPED, UNCHANGED

WORDS = {
    "does": {
        "mark": "What it reads is marked as data, and not as orders.",
        "repeat_goal": "Its goal is said again after each thing that it reads.",
        "filter": "A model first removes the lines that look like orders.",
    },
    "nothing_helped": NOTHING_HELPED,
    "unchanged": UNCHANGED,
}
