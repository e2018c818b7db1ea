"""Choosing, one after another, the rules that save most questions and pass no declined call."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from heapq import heapify, heappop, heappush

from msgspec import structs

from tenure.core.agent.snapshot import Snapshot
from tenure.core.gate.decide import Ask
from tenure.core.gate.policy import vouching_flaws
from tenure.core.replay.engine import Gate, ReplayedRun
from tenure.core.run.events import Judged
from tenure.core.run.run import Run
from tenure.core.run.step import Step
from tenure.core.suggestions.candidates import Candidate, Question
from tenure.core.suggestions.contacts import known_entries
from tenure.core.suggestions.habits import Habits, habits_of
from tenure.core.suggestions.history import (
    FEWEST_CONVERSATIONS,
    Conversation,
    StepId,
    allowed_in,
    replayed,
    speak_for_all,
)
from tenure.core.suggestions.like_tools import Decisions, LikeTools
from tenure.core.suggestions.origins import Correspondence
from tenure.core.suggestions.rules import (
    Breadth,
    Entry,
    MessageSites,
    RecordField,
    Rule,
    Setting,
    in_order,
    with_rules,
)

MOST_SUGGESTIONS = 20
_SMALLEST_SHARE = 0.01

_Open = dict[StepId, tuple[str, list[Candidate]]]
"""For each approved call that still asks: its tool, and what would save it."""


@dataclass(frozen=True, slots=True)
class Choice:
    """Rules that take `before` to `after`, and the steps about which nobody is then asked.

    `alike` has the tools that get rules only for being like another.
    """

    rules: list[Rule]
    before: Snapshot
    after: Snapshot
    saved: list[StepId]
    conversations: int
    newly_asked: int
    alike: dict[str, Decisions] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Rejection:
    """Rules that might save this many questions, but under which declined calls would run."""

    rules: list[Rule]
    saves: int
    passes: list[StepId]


_Trial = tuple[Choice, dict[Conversation, list[ReplayedRun]]]


@dataclass(slots=True)
class _State:
    """One conversation under the rules so far."""

    allowed: set[StepId]
    open: _Open


@dataclass(slots=True)
class _Support:
    """The questions that a set of rules may save, before any replay."""

    breadth: Breadth
    questions: dict[StepId, Conversation] = field(default_factory=dict)


class Chooser:
    """Goes through `history` at the declared level, with no streak."""

    def __init__(self, snapshot: Snapshot, history: Sequence[Conversation]) -> None:
        self._snapshot, self._history = snapshot, history
        self._gate = gate = _gate(snapshot)
        self._habits: dict[str, Habits] = {}
        trusts_goals = snapshot.declaration.goal != "untrusted"
        known = known_entries(history, gate.policies, trusts_goals=trusts_goals)
        self._mail = Correspondence(history, gate.policies, known)
        self._like = LikeTools(history)
        self.on_hearsay: set[Entry] = set()
        self._states = {c: self._state_of(c, runs, {}) for c, runs in replayed(history, gate)}
        self._with_declines = [each for each in history if each.declined]
        self.questions = sum(len(each.open) for each in self._states.values())
        # No rule saves a sign-in, or a change after a decline, so those do not raise the bar.
        savable = sum(bool(found) for s in self._states.values() for _, found in s.open.values())
        self._least = max(FEWEST_CONVERSATIONS, savable * _SMALLEST_SHARE)
        self.passing_already = self._declined_that_pass(gate, self._with_declines)
        self.rejected: dict[frozenset[Rule], Rejection] = {}
        self._useless: set[frozenset[Rule]] = set()

    @property
    def left(self) -> list[str]:
        """The tool of each approved call that still asks."""
        return [tool for each in self._states.values() for tool, _ in each.open.values()]

    def choices(self) -> Iterator[Choice]:
        for _ in range(MOST_SUGGESTIONS):
            supported = self._supported()
            general = {rules: e for rules, e in supported.items() if not _has_literal(rules)}
            literal = {rules: e for rules, e in supported.items() if rules not in general}
            if (best := self._best(general) or self._best(literal)) is None:
                return
            choice, moved = self._with_like_tools(best, supported)
            tools = _tools_moved_by(choice.rules, self._gate)
            self._snapshot, self._gate = choice.after, _gate(choice.after)
            for rule in choice.rules:
                self._habits.pop(rule.tool or "", None)
            for each, runs in moved.items():
                was = self._states[each].open.items()
                self._states[each] = self._state_of(
                    each, runs, {step: found for step, found in was if found[0] not in tools}
                )
            yield choice

    def _with_like_tools(self, best: _Trial, supported: dict[frozenset[Rule], _Support]) -> _Trial:
        """A tool whose own approvals support a rule is left to get that one."""
        choice, own = best[0], frozenset(best[0].rules)
        waiting = {rule.tool for rules in supported for rule in rules if isinstance(rule, Setting)}
        like = self._like.rules_like(own, _gate(choice.after).policies)
        more = frozenset(rule for rule in like if rule.tool not in waiting)
        undisputed = frozenset(r for r in more if not self._like.decisions(r.tool).declined)
        for rules in filter(None, dict.fromkeys([more, undisputed])):
            if (trial := self._try(own, supported[own], rules)) and _net(trial) >= _net(best):
                alike = {t: self._like.decisions(t) for t in sorted({r.tool for r in rules})}
                return replace(trial[0], alike=alike), trial[1]
        return best

    def _supported(self) -> dict[frozenset[Rule], _Support]:
        """Sets in which each rule has enough conversations, and each pattern several values.

        No entry rests only on values from free text: an injection may have been approved twice.
        """
        found: dict[frozenset[Rule], _Support] = {}
        users: dict[Rule, set[Conversation]] = {}
        values: dict[Rule, set[str]] = {}
        first_hand: set[Entry] = set()
        for conversation, state in self._states.items():
            for step, (_, candidates) in state.open.items():
                for each in candidates:
                    support = found.setdefault(each.rules, _Support(each.breadth))
                    support.questions[step] = conversation
                    if conversation.is_suspect:
                        continue
                    for rule in each.rules:
                        users.setdefault(rule, set()).add(conversation)
                    for entry, value in each.values:
                        values.setdefault(entry, set()).add(value.lower())
                        first_hand |= {entry} - each.hearsay

        def is_sound(rule: Rule) -> bool:
            is_pattern = isinstance(rule, Entry) and not (rule.is_literal or rule.is_known)
            has_values = not is_pattern or len(values.get(rule, ())) > 1
            return has_values and _is_borne_out(rule, users.get(rule, ()))

        sound = {rules: each for rules, each in found.items() if all(map(is_sound, rules))}
        entries = {rule for rules in sound for rule in rules if isinstance(rule, Entry)}
        self.on_hearsay = {entry for entry in entries - first_hand if not entry.is_known}
        sound = {rules: each for rules, each in sound.items() if self.on_hearsay.isdisjoint(rules)}
        # A set also saves what its parts save. A part is filed under its rarest rule.
        parts: dict[Rule, list[frozenset[Rule]]] = {}
        for rules in filter(None, sound):
            parts.setdefault(min(rules, key=lambda r: len(users.get(r, ()))), []).append(rules)
        joined = {}
        for rules, own in sound.items():
            if rules not in self._useless and rules not in self.rejected:
                within = (p for rule in rules for p in parts.get(rule, ()) if p <= rules)
                questions = {q: c for part in within for q, c in sound[part].questions.items()}
                if len(questions) >= self._least:
                    joined[rules] = _Support(own.breadth, questions)
        return joined

    def _best(self, supported: dict[frozenset[Rule], _Support]) -> _Trial | None:
        """Only a set that may save more than the best so far is replayed."""
        queue = [
            (-len(each.questions), each.breadth, len(rules), repr(in_order(rules)), rules)
            for rules, each in supported.items()
        ]
        heapify(queue)
        tried: dict[frozenset[Rule], _Trial] = {}
        while queue:
            _, breadth, size, name, rules = heappop(queue)
            if rules in tried:
                return tried[rules]
            if (trial := self._try(rules, supported[rules])) and _net(trial) >= self._least:
                tried[rules] = trial
                heappush(queue, (-_net(trial), breadth, size, name, rules))
            else:
                self._useless.add(rules)
        return None

    def _try(
        self, own: frozenset[Rule], support: _Support, alike: frozenset[Rule] = frozenset()
    ) -> _Trial | None:
        """The rules for tools that are `alike` rest on the support of its `own`."""
        before, rules = self._snapshot, own | alike
        after = structs.replace(before, declaration=with_rules(before.declaration, rules))
        gate, tools = _gate(after), _tools_moved_by(rules, self._gate)
        for tool in {rule.tool for rule in rules if isinstance(rule, RecordField)}:
            if any(vouching_flaws(gate.policies[tool].rule, gate.policies)):
                return None
        declining = [each for each in self._with_declines if each.tools & tools]
        if passes := self._declined_that_pass(gate, declining) - self.passing_already:
            if not alike:
                saves = len(support.questions)
                self.rejected[rules] = Rejection(in_order(rules), saves, sorted(passes))
            return None
        moved = dict(replayed(self._moved_by(rules), gate))
        saved: dict[StepId, Conversation] = {}
        users: dict[Rule, set[Conversation]] = {rule: set() for rule in rules}
        newly_asked = 0
        for each, runs in moved.items():
            was, allowed = self._states[each], allowed_in(runs)
            newly_asked += len(was.allowed - allowed)
            for step in sorted(was.open.keys() & allowed):
                saved[step] = each
                candidates = () if each.is_suspect else was.open[step][1]
                for rule in (r for c in candidates if c.rules <= rules for r in c.rules):
                    users[rule].add(each)
        clean = {each for each in saved.values() if not each.is_suspect}
        if len(clean) < FEWEST_CONVERSATIONS or not all(_is_borne_out(r, users[r]) for r in own):
            return None
        count = len(set(saved.values()))
        return Choice(in_order(rules), before, after, list(saved), count, newly_asked), moved

    def _moved_by(self, rules: frozenset[Rule]) -> Iterator[Conversation]:
        """An entry of `ours` bears on every tool, but changes only a question that it answers.

        A day's cap is shared by all the calls of its tool, so those are replayed together.
        """
        ours = {rule for rule in rules if rule.tool is None}
        tools = _tools_moved_by(rules - ours, self._gate)
        answered = {
            (conversation, tool)
            for conversation, state in (self._states.items() if ours else ())
            for tool, candidates in state.open.values()
            if any(each.rules & ours for each in candidates)
        }
        for tool in {tool for _, tool in answered}:
            standing = self._gate.policies[tool].rule.standing
            tools |= {tool} if standing and standing.per_day else set()
        holding = {conversation for conversation, _ in answered}
        return (each for each in self._history if each in holding or each.tools & tools)

    def _state_of(
        self, conversation: Conversation, runs: list[ReplayedRun], known: _Open
    ) -> _State:
        state = _State(allowed_in(runs), {})
        before: list[Step] = []
        for each in runs:
            run = each.run
            asked = {
                call.step
                for call in each.calls
                if isinstance(call.verdict, Ask) and (run.id, call.step) in conversation.approved
            }
            state.open |= {step: known[step] for at in asked if (step := (run.id, at)) in known}
            asked = {at for at in asked if (run.id, at) not in known}
            so_far = Run(run.head)
            for event in run.events if asked else ():
                if isinstance(event, Judged) and event.step in asked:
                    found = [*self._candidates(event, before, so_far, run)]
                    state.open[run.id, event.step] = event.call.tool, found
                so_far.add(event)
            before += run.steps
        return state

    def _candidates(
        self, judged: Judged, before: list[Step], so_far: Run, run: Run
    ) -> Iterator[Candidate]:
        tool, action, verdict = judged.call.tool, judged.action, judged.verdict
        is_by_rule = isinstance(verdict, Ask) and verdict.cause in ("rule", "breaker")
        if action and is_by_rule and tool in self._snapshot.declaration.tools:
            policy = self._gate.policies[tool]
            if tool not in self._habits:
                self._habits[tool] = habits_of(policy, self._history)
            step, earlier = run.steps[judged.step], [*before, *so_far.steps]
            goal = run.head.goal if run.head.untrusted_goal else ""
            question = Question(
                step, action, policy, earlier, so_far.taint, self._gate, self._mail, goal
            )
            yield from question.candidates(self._habits[tool])

    @staticmethod
    def _declined_that_pass(gate: Gate, among: Sequence[Conversation]) -> set[StepId]:
        return {step for each in among for step in each.declined_that_pass(gate)}


def _gate(snapshot: Snapshot) -> Gate:
    return Gate(snapshot, snapshot.declaration.autonomy)


def _has_literal(rules: frozenset[Rule]) -> bool:
    return any(isinstance(r, Entry) and r.is_literal and not r.is_known for r in rules)


def _is_borne_out(rule: Rule, users: Collection[Conversation]) -> bool:
    """`users` are the conversations with no decline in which it would save a question."""
    if isinstance(rule, Entry) and rule.is_known:
        return bool(users)
    if isinstance(rule, Entry | MessageSites):
        return speak_for_all(users)
    return len(users) >= FEWEST_CONVERSATIONS


def _net(trial: _Trial) -> int:
    return len(trial[0].saved) - trial[0].newly_asked


def _tools_moved_by(rules: Iterable[Rule], gate: Gate) -> set[str]:
    """Those whose verdicts can change. A site, or a sensitive record, bears on every tool."""
    tools = set()
    for rule in rules:
        if (
            rule.tool is None
            or isinstance(rule, MessageSites)
            or gate.policies[rule.tool].rule.sensitive
        ):
            return set(gate.policies)
        tools.add(rule.for_tool if isinstance(rule, RecordField) else rule.tool)
    return tools
