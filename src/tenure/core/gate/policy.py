"""A declared tool with its defaults filled in: what the gate enforces for it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from tenure.core.agent.declaration import MAY_STAND, Effect, SourceSpec, ToolRule
from tenure.core.agent.snapshot import Snapshot
from tenure.core.agent.tool_definition import ToolDef
from tenure.core.agent.vouching_spec import StandingApproval, slot
from tenure.core.errors import suggest
from tenure.core.gate.matching import addresses, compiled
from tenure.core.values import Json, folded, leaves, same

_ASK_BY_DEFAULT = frozenset({Effect.COMMAND, Effect.PRESS})
_CARRY_PLANTS = frozenset({Effect.READ, Effect.COMMAND, Effect.PRESS, Effect.DELEGATE})
_LIKE_READS = (Effect.HANDOFF, Effect.OUTPUT)
_TRUTHS = {"true": "1", "yes": "1", "on": "1", "false": "0", "no": "0", "off": "0"}


@dataclass(frozen=True, slots=True)
class Policy:
    definition: ToolDef
    rule: ToolRule
    effect: Effect
    source: SourceSpec | None
    """A decider and the tool for delegating have none."""
    ours: tuple[str, ...] = ()
    """The declaration's, which is the same for each of its tools."""

    @property
    def run_by_agent(self) -> bool:
        """Whether it is an entry's own tool, which Tenure sees only on the wire."""
        return self.rule.source is None

    @property
    def built_in(self) -> bool:
        return not self.run_by_agent and (self.source is None or self.source.built_in)

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def target(self) -> str | None:
        return self.rule.target or self.definition.target

    @property
    def steering(self) -> tuple[str, ...]:
        """The arguments that say where a call goes, or what it acts on."""
        return self.rule.destinations + ((self.target,) if self.target else ())

    @property
    def checked(self) -> tuple[str, ...]:
        """The arguments that must be vouched for a standing approval to hold."""
        return self.steering + self.rule.vouched

    @property
    def effects(self) -> set[Effect]:
        return {self.effect, *(when.effect for when in self.rule.when)}

    @property
    def private(self) -> bool:
        by_default = not self.built_in or bool(self.source and self.source.shell)
        return by_default if self.rule.private is None else self.rule.private

    @property
    def defaults(self) -> Json:
        fields = self.definition.parameters.get("properties", {}).items()
        return {k: f["default"] for k, f in fields if isinstance(f, dict) and "default" in f}

    def as_declared(self, effect: Effect) -> Effect:
        """To the gate a handoff or an output is a read. People are told which it is."""
        return next((each for each in _LIKE_READS if each is self.rule.effect), effect)

    def effect_of(self, arguments: Json) -> Effect:
        """The strongest effect whose `when` matches, or else the tool's own.

        An argument that is left out has its default. If that is not known, it may be anything.
        Another spelling of a value can make the effect stronger, and never weaker.
        """
        if not self.rule.when:
            return self.effect
        known = self.defaults | arguments
        possible = [
            when
            for when in self.rule.when
            if all(k not in known or same(known[k], v) for k, v in when.arguments.items())
        ]
        is_certain = any(when.arguments.keys() <= known.keys() for when in possible)
        effects = ([] if is_certain else [self.effect]) + [when.effect for when in possible]
        effects += (when.effect for when in self.rule.when if _may_mean(known, when.arguments))
        # Of two that are equally strong, one that no standing approval can cover goes first.
        return max(effects, key=lambda effect: (effect.strength, effect not in MAY_STAND))

    def asks_first(self, effect: Effect) -> bool:
        return effect in _ASK_BY_DEFAULT if self.rule.ask_first is None else self.rule.ask_first

    def standing_for(self, effect: Effect) -> StandingApproval | None:
        return self.rule.standing if effect in MAY_STAND and effect in self.effects else None

    def allow_for(self, effect: Effect) -> tuple[str, ...]:
        standing = self.standing_for(effect)
        return self.rule.allow + (standing.allow if standing else ())

    def values_of(self, name: str, arguments: Json) -> list[str]:
        """An argument that is left out has its default."""
        field = self.definition.parameters.get("properties", {}).get(name)
        default = field.get("default") if isinstance(field, dict) else None
        return self._values(arguments.get(name, default))

    def _values(self, given: object) -> list[str]:
        # A key that the schema does not define is data, as in {"somebody": "can edit"}.
        keys = _keys(given)
        free = sorted(keys - _keys(self.definition.parameters)) if keys else []
        return [each for value in (*leaves(given), *free) if value for each in addresses(value)]

    def returns_untrusted(self, effect: Effect) -> bool:
        """Whatever a tool does, its result or its error can quote anybody. A decider's cannot."""
        return effect is not Effect.DECIDE and not self.rule.trusted

    def target_of(self, arguments: Json) -> str | None:
        return ", ".join(leaves(arguments.get(self.target))) if self.target else None

    def destinations_of(self, arguments: Json) -> tuple[str, ...]:
        return tuple(self._values([arguments.get(name) for name in self.rule.destinations]))


def can_carry_plants(effect: Effect) -> bool:
    """Whether its result is real in an evaluation. Only the search plants in a made-up one."""
    return effect in _CARRY_PLANTS


def _may_mean(known: Json, wanted: Json) -> bool:
    """Whether a lenient tool could take these values for those, as "Public" for "public"."""
    return all(_spellings(known.get(name)) & _spellings(value) for name, value in wanted.items())


def _spellings(value: object) -> set[str]:
    return {_TRUTHS.get(text, text) for text in map(folded, leaves(value))}


def _keys(value: object) -> set[str]:
    if isinstance(value, dict):
        return set(value) | _keys(list(value.values()))
    return set().union(*map(_keys, value)) if isinstance(value, list) else set()


def policies(snapshot: Snapshot) -> dict[str, Policy]:
    declared = snapshot.declaration
    found = {}
    for tool in snapshot.tools:
        rule = declared.tools.get(tool.name, ToolRule(source=""))
        effect = rule.effect or tool.effect
        assert effect is not None, "a snapshot is made only of rules without flaws"
        if effect in _LIKE_READS:  # to the gate, a read that brings nothing
            effect, rule = Effect.READ, replace(rule, trusted=True, private=False)
        source = declared.sources.get(rule.source or "")
        found[tool.name] = Policy(tool, rule, effect, source, declared.ours)
    return found


def rule_flaws(rule: ToolRule, tool: ToolDef) -> Iterator[str]:
    """What keeps this rule from guarding this tool as its author meant."""
    stated = [effect for effect in (rule.effect, *(w.effect for w in rule.when)) if effect]
    if tool.effect is None and rule.effect is None:
        yield "must state its effect: read, write, command, send, pay, delete, publish or sign_in"
    for effect in stated:
        if effect in _LIKE_READS and (rule.source or rule.when):
            yield f'cannot have the effect "{effect}" together with a "source" or a "when"'
        if effect in (Effect.DELEGATE, Effect.DECIDE) and effect is not tool.effect:
            yield f'cannot have the effect "{effect}", which only built-in tools have'
        if tool.effect and effect is not tool.effect and effect.strength <= tool.effect.strength:
            yield f'is built in with the effect "{tool.effect}", and "{effect}" is no stronger'
    known = tool.parameters.get("properties", {})
    named = [rule.target, *rule.destinations, *(k for w in rule.when for k in w.arguments)]
    named += [*rule.vouched, *(rule.standing.capped if rule.standing else ())]
    for name in named:
        if name and known and name not in known:
            yield f'has no argument "{name}".{suggest(name, known)}'
    for pattern in (*rule.allow, *(rule.standing.allow if rule.standing else ())):
        try:
            compiled(pattern)
        except ValueError as error:
            yield f'has a wrong "allow": {error}'
    if rule.standing:
        yield from _standing_flaws(rule, rule.standing, tool)


def _standing_flaws(rule: ToolRule, standing: StandingApproval, tool: ToolDef) -> Iterator[str]:
    effects = {rule.effect or tool.effect, *(when.effect for when in rule.when)}
    if not effects & MAY_STAND:
        yield 'cannot have "standing", which is only for the effects send, pay and delete'
    if not (rule.destinations or rule.target or tool.target or rule.vouched):
        yield (
            'has "standing" with nothing to check, which would approve every call. '
            'Name its "destinations", or its "target"'
        )
    if Effect.PAY in effects and not standing.capped:
        yield 'pays, so its "standing" needs a cap, such as at_most: {amount: 50}'


def vouching_flaws(rule: ToolRule, tools: Mapping[str, Policy]) -> Iterator[str]:
    """Each argument that its records vouch for must be one that the gate checks."""
    checked = {slot(name, each): tool for name, tool in tools.items() for each in tool.checked}
    delegates = any(tool.effect is Effect.DELEGATE for tool in tools.values())
    for vouches in rule.vouches:
        for_links = [name for names in vouches.links.values() for name in names]
        for name in [*(name for names in vouches.fields.values() for name in names), *for_links]:
            tool, dot, _ = name.partition(".")
            is_a_delegates = delegates and dot and tool not in tools and name not in for_links
            if name not in checked and not is_a_delegates:
                yield (
                    f'vouches for "{name}", which is not a TOOL.ARGUMENT that is declared as a '
                    f'"target", in "destinations" or in "vouched".{suggest(name, checked)}'
                )
            elif name in for_links and checked[name].effects != {Effect.READ}:
                yield f'has "links" for "{name}", but free text can vouch only for a read'
