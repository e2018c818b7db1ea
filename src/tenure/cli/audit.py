"""tenure audit"""

from dataclasses import asdict

from tenure.app import audit as log
from tenure.cli.options import Limit
from tenure.cli.shown import Exit, Shown, context
from tenure.cli.views import audit as views


def audit(
    *, verify: bool = False, head: str | None = None, agent: str | None = None, limit: Limit = 100
) -> Shown:
    """Read the latest entries of the audit log, or verify all of it.

    Args:
        verify: Check every entry's hash, and print the last one.
        head: With --verify, a head that you noted earlier, which must still be in the log.
        agent: Only the entries about this agent, or about every agent.
    """
    if not verify and head is None:
        return Shown(log.listed(context(), limit, agent), views.listed)
    chain = log.verify(context(), head)
    intact = chain.broken_at is None
    value = {"intact": intact, **asdict(chain)}
    return Shown(value, lambda _: views.chain(chain), Exit.DONE if intact else Exit.FELL_SHORT)
