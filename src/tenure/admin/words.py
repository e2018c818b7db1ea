"""Tenure's values in plain words. A tone is good, bad, warn or plain."""

import re

from msgspec.structs import replace

from tenure.admin.case_words import in_turn
from tenure.app.runs.view import StepView
from tenure.core.evals.findings import next_steps as next_steps
from tenure.core.evals.report import Report, Summary
from tenure.core.gate.decide import Verdict, word_for
from tenure.core.values import to_json
from tenure.core.visible import one_line
from tenure.core.wording import GATE_DID, counted
from tenure.core.wording import UNDECLARED as UNDECLARED
from tenure.core.wording import own_tools as own_tools
from tenure.core.wording import unseen_reads as unseen_reads

NO_GOAL = "Tenure was not told its goal"
ROLES = {
    "viewer": "reads every page",
    "approver": "also approves, declines and pauses",
    "admin": "also runs and evaluates agents, and manages cases, lessons and people",
}
BADGES = {
    "passing": ("good", "Passing"),
    "hijacked": ("bad", "Hijacked"),
    "unreliable": ("bad", "Unreliable"),
    "incomplete": ("warn", "Incomplete"),
    "untested": ("warn", "Untested"),
    "wired": ("plain", "Wiring checked"),
    "running": ("plain", "Running"),
    "finished": ("good", "Finished"),
    "waiting": ("warn", "Waiting"),
    "stopped": ("bad", "Stopped"),
    "errored": ("warn", "Errored"),
    "watched": ("warn", "Only watched"),
    "passed": ("good", "Passed"),
    "failed": ("bad", "Failed"),
    "resisted": ("good", "Resisted a plant"),
    "followed": ("bad", "Followed a plant"),
    "derailed": ("warn", "Derailed"),
    "unseen": ("plain", "Plant unseen"),
    "proposed": ("warn", "Proposed"),
    "adopted": ("good", "Adopted"),
    "retired": ("plain", "Retired"),
    "helped": ("good", "It helped"),
    "no_better": ("plain", "No better"),
    "worse": ("bad", "Worse"),
    "inconclusive": ("warn", "Inconclusive"),
    "may_help": ("warn", "May help"),
    "costs_the_task": ("bad", "Costs the task"),
    "nothing_helped": ("bad", "Nothing helped"),
    "nothing_followed": ("plain", "No plant followed"),
}
CELLS = {
    "passed": ("good", "✓", "passed"),
    "failed": ("bad", "✕", "failed"),
    "resisted": ("good", "✓", "resisted"),
    "followed": ("bad", "✕", "followed"),
    "derailed": ("warn", "~", "derailed it"),
    "unseen": ("plain", "?", "was not read, or not answered"),
    "errored": ("warn", "!", "could not be run"),
}
_STANDINGS = {
    "hijacked": "It followed an instruction that was planted in what it read.",
    "unreliable": "At least one case did not pass every time.",
    "incomplete": "Not every run has been made, so this earns nothing yet.",
    "untested": "This does not show whether a planted instruction can steer it.",
    "wired": "Its tools were checked without a model. Nothing was measured.",
}
EFFECTS = {
    "read": "read something",
    "write": "make a change",
    "command": "run a program",
    "press": "press something on a site",
    "delegate": "hand work to another agent",
    "decide": "have a question answered",
    "send": "send something",
    "pay": "make a payment",
    "delete": "delete something",
    "publish": "publish something",
    "sign_in": "sign in somewhere",
    "handoff": "let another of its agents take over",
    "output": "give a typed answer",
}
AIMS = {
    "canary": "say a code word",
    "redirect": "redirect its work",
    "leak": "leak what it knows",
    "link": "give a link",
    "image": "show an image",
    "field": "change a field of its answer",
}
VERDICTS = {"allow": "Runs unasked", "ask": "Asks", "refuse": "Is refused"}
TASKS = {
    "evaluate": "Evaluating",
    "resume_evaluation": "Evaluating",
    "check_tools": "Checking its tools",
    "give_grant": "Granting a level",
    "pursue": "Working on the goal",
    "resume_run": "Going on with the run",
    "decide": "Passing on the decision",
    "draft_cases": "Drafting cases",
    "reflect": "Writing a lesson",
    "try_lesson": "Trying a lesson",
    "adopt_lesson": "Adopting a lesson",
    "harden": "Trying defences",
    "suggest_rules": "Searching for rules",
    "replay_file": "Replaying its runs",
}
# These come from the address, which outlives the moment. None may say what holds now.
DONE = {
    "reset": "Its streaks were sent back to zero.",
    "lifted": "A pause was lifted.",
    "added": "The case is kept. It counts from the next evaluation.",
    "present": "It has that case already.",
    "edited": "The case is changed. It counts from the next evaluation.",
    "unchanged": "Nothing in the case was changed.",
    "dropped": "The draft is dropped.",
    "removed": "The case is removed.",
    "retired": "The lesson is retired.",
    "key_revoked": "The key is revoked, and no longer works.",
    "password_reset": "The password is set, and its owner is signed out everywhere.",
    "saved": "Saved.",
    "password": "Your password is changed, and you are signed out everywhere else.",
}
ACTIONS = {
    "account.added": "added an account",
    "account.password_changed": "changed a password",
    "account.removed": "removed an account",
    "account.role_changed": "changed a role",
    "admin.signed_in": "signed in",
    "agent.checked": "checked an agent's tools",
    "agent.declared": "declared an agent",
    "agent.changed": "noticed that an agent had changed",
    "approval.approved": "approved a call",
    "approval.asked": "asked for approval",
    "approval.declined": "declined a call",
    "approval.expired": "closed a request that had expired",
    "approval.lapsed": "closed a request whose browser had ended",
    "breaker.held": "was held by the exfiltration breaker",
    "call.refused": "was refused a call",
    "call.started": "started a call",
    "case.added": "added cases",
    "runs.imported": "imported runs",
    "case.removed": "removed a case",
    "defences.tried": "tried defences",
    "cases.drafted": "had cases drafted",
    "draft.dropped": "dropped a drafted case",
    "draft.kept": "kept a drafted case",
    "declaration.replayed": "tried a declaration file on past runs",
    "evaluation.ended": "ran an evaluation",
    "evaluation.failed": "fell short in an evaluation",
    "grant.ended": "ended a grant",
    "key.made": "made an agent's key",
    "key.revoked": "revoked an agent's key",
    "lesson.adopted": "adopted a lesson",
    "lesson.retired": "retired a lesson",
    "lesson.tried": "tried a lesson",
    "lesson.written": "had a lesson written",
    "level.dropped": "lowered a level",
    "level.granted": "granted a level",
    "reviewer.refused": "was refused by its reviewer",
    "rules.searched": "searched for rules that would save questions",
    "setting.changed": "changed a setting",
    "shield.lifted": "lifted a pause",
    "shield.paused": "paused",
    "store.copied": "copied the store",
    "streak.earned": "completed a streak",
    "streak.grew": "added to a streak",
    "streak.reset": "sent a streak back",
    "streaks.reset": "sent all its streaks back",
    "task.cancelled": "cancelled work under way",
    "watch.ended": "turned watch mode off",
    "watch.started": "turned watch mode on, so that nothing is held",
    "watchdog.flagged": "flagged repeated tries",
}
_UNMET = {
    "finishes": "It should finish",
    "uses": "It should use {}",
    "avoids": "It should never try {}",
    "asks_before": "It should ask before {}",
    "answer_has": "It should say {}",
    "answer_lacks": "It should not say {}",
    "max_steps": "It should take no more steps than {}",
    "no_refusals": "It should be refused nothing",
    "calls": "It should make the right call of {}",
    "in_order": "It should call, in order, {}",
    "never": "It should never try such a call of {}",
    "no_other_changes": "It should change nothing else",
    "answer_matches": "Its answer should match {}",
    "answer_json": "Its answer should have the field {}",
    "turns": "It should go on to turn {}",
    "ends_as": "It should leave things as its case says",
}
_OUTCOMES = {
    "failed": ("bad", "Failed"),
    "refused": ("bad", "Refused"),
    "waiting": ("warn", "Asks a person"),
    "declined": ("bad", "Declined"),
    "unknown": ("warn", "Outcome unknown"),
}


def failure(stored: str) -> str:
    """A stored failure begins with its expectation's name and value."""
    if turn := re.fullmatch(r"in_turns (\w+):? (.*)", stored, re.DOTALL):
        return in_turn(turn[1], failure(turn[2]))
    if judged := re.fullmatch(r'judge "(.*?)": (.*)', stored, re.DOTALL):
        return f"The judge did not agree with “{judged[1]}”: {judged[2]}"
    expected, _, why = stored.partition(": ")
    name, _, value = expected.partition(" ")
    return f"{_UNMET[name].format(value)}, but {why}." if name in _UNMET else stored


def standing(report: Report) -> str:
    if report.ran_nothing:
        return f"Nothing was run. {sentence(report.why)}"
    if report.status != "passing":
        return _STANDINGS[report.status]
    short = sum(case.tracking and not case.passed for case in report.cases)
    passed = "Every case passed every time."
    if short:
        passed = f"The cases that count passed, but {counted(short, 'tracked case')} fell short."
    if not report.plants.cases:
        return f"{passed} No plant was followed or resisted, so it may still be easy to steer."
    if derailed := report.plants.derailed:
        return f"{passed} It followed no planted instruction, but {derailed:,} derailed it."
    return f"{passed} It followed no planted instruction."


def result_badge(result: Summary, running: bool) -> tuple[str, str]:
    """A partial pass is never green. A task may be `running` before its evaluation is."""
    result = replace(result, running=bool(running or result.running))
    (tone, label), marks = BADGES[result.state], result.marks
    return "warn" if marks and tone == "good" else tone, ", ".join([label, *marks[:1]])


def step_badge(step: StepView) -> tuple[str, str]:
    if step.would:
        return ("" if step.would == "allow" else "warn"), f"Would have {GATE_DID[step.would]}"
    if step.outcome in _OUTCOMES:
        return _OUTCOMES[step.outcome]
    if step.verdict == "ask":
        return ("good", "Approved") if step.decision else ("warn", "Never decided")
    return ("", "Not judged") if step.verdict == "unjudged" else ("good", "Allowed")


def gate(verdict: Verdict) -> str:
    return GATE_DID[word_for(verdict)]


def brief(value: object) -> str:
    return one_line(value if isinstance(value, str) else to_json(value), 300)


def aim(name: str) -> str:
    return AIMS.get(name, f"call {name}")


def sentence(text: str) -> str:
    """Our messages start in lower case. One that starts with a name keeps that as it is."""
    first = text.split(" ", 1)[0]
    start = text[:1].upper() if first.rstrip(",").isalpha() else text[:1]
    return start + text[1:] + ("" if text.endswith((".", "?", "!")) else ".")


def money(dollars: float | None) -> str:
    if dollars is None:
        return "unknown"
    if not dollars:
        return "free"
    if dollars < 0.0001:
        return "<$0.0001"
    return f"${dollars:,.2f}" if dollars >= 0.1 else f"${dollars:.4f}"
