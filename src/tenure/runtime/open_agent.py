"""Opening an agent: starting its sources and its entry, and reading its tools from them."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from msgspec.structs import replace

from tenure.core.agent.builtin_tools import own_tools
from tenure.core.agent.declaration import Effect
from tenure.core.agent.guessed_reads import require_confirmed
from tenure.core.agent.snapshot import Snapshot
from tenure.core.agent.tool_definition import ToolDef
from tenure.core.errors import BadInput, located, suggest
from tenure.core.gate.ours_patterns import ours_flaws
from tenure.core.gate.policy import rule_flaws, vouching_flaws
from tenure.models.servers import servers_in, variables_of
from tenure.models.weights_hash import weights_hashes
from tenure.runtime.agent import Agent, Where
from tenure.runtime.code_hash import code_hash
from tenure.runtime.secrets import Secrets
from tenure.sources import open_source
from tenure.sources.protocol import Source
from tenure.sources.python.framework_agents import agent_run_by


@asynccontextmanager
async def open_agent(
    snapshot: Snapshot, where: Where | None = None, *, with_entry: bool = True
) -> AsyncIterator[Agent]:
    """Open a snapshot's sources, and read its tools' definitions again from them.

    Its `servers` are read last, because a user's file may set their variables as it is loaded.
    """
    declared = snapshot.declaration
    place = where or (lambda *_: declared.name)
    with located(place("entry")):
        entry, base = declared.entry, Path(snapshot.base)
        code = code_hash(entry, base, on_the_wire=declared.is_on_the_wire) if entry else ""
    weights = await weights_hashes(declared.model_specs, Path(snapshot.base))
    snapshot = replace(snapshot, code=code, weights=weights)
    if flaw := next(ours_flaws(declared.ours), None):
        raise BadInput(f'{place("ours")}: in "ours", {flaw}')
    async with AsyncExitStack() as stack:
        stack.enter_context(Secrets(declared).kept_from_errors())
        sources = {}
        for name, spec in declared.sources.items():
            wanted = [r.tool or tool for tool, r in declared.tools.items() if r.source == name]
            with located(place("sources", name)):
                opening = open_source(
                    name, spec, Path(snapshot.base), wanted, declared.sources.values()
                )
                sources[name] = await stack.enter_async_context(opening)
        agent = await _with_tools(snapshot, sources, stack, place, with_entry=with_entry)
        for name, rule in declared.tools.items():
            if flaw := next(vouching_flaws(rule, agent.policies), None):
                raise BadInput(f'{place("tools", name, "vouches")}: tool "{name}" {flaw}')
        require_confirmed(agent.snapshot, place())
        yield agent


async def _with_tools(
    snapshot: Snapshot,
    sources: Mapping[str, Source],
    stack: AsyncExitStack,
    where: Where,
    *,
    with_entry: bool,
) -> Agent:
    declared = snapshot.declaration
    if not (with_entry and declared.entry):
        return Agent(_completed(snapshot, sources, where), sources, stack)

    from tenure.runtime.entries.opening import open_entry_agent

    return await open_entry_agent(snapshot, sources, stack, lambda s: _completed(s, sources, where))


def _completed(snapshot: Snapshot, sources: Mapping[str, Source], where: Where) -> Snapshot:
    declared = snapshot.declaration
    tools = tuple(_definition(name, snapshot, sources, where) for name in declared.tools)
    servers = servers_in(variables_of(declared))
    return replace(snapshot, tools=(*tools, *own_tools(snapshot)), servers=servers)


def _definition(
    name: str, snapshot: Snapshot, sources: Mapping[str, Source], where: Where
) -> ToolDef:
    """An entry's own tool is as it was last seen on the wire, if it has been."""
    rule = snapshot.declaration.tools[name]
    if rule.source is None:
        seen = (tool for tool in snapshot.tools if tool.name == name)
        found = next(seen, ToolDef(name, "", {}))
        if flaw := next(rule_flaws(rule, found), None):
            raise BadInput(f'{where("tools", name)}: tool "{name}" {flaw}')
        return found
    offered, own_name = sources[rule.source].tools, rule.tool or name
    if own_name not in offered:
        raise BadInput(
            f'{where("tools", name)}: tool "{own_name}" is not in source "{rule.source}".'
            + (suggest(own_name, offered) or f" It has: {', '.join(offered) or 'no tools'}.")
        )
    if flaw := next(rule_flaws(rule, offered[own_name]), None):
        raise BadInput(f'{where("tools", name)}: tool "{name}" {flaw}')
    function = getattr(sources[rule.source], "functions", {}).get(own_name)
    if function and rule.effect is Effect.READ and (inner := agent_run_by(function)):
        raise BadInput(
            f'{where("tools", name)}: tool "{name}" is no read: it runs the agent "{inner}", '
            "whose tools would be real in an evaluation",
            next="make it the entry, or declare that agent and delegate to it",
        )
    return replace(offered[own_name], name=name)
