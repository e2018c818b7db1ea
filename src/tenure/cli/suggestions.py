"""tenure agent suggest"""

from tenure.app.agents import suggestions
from tenure.cli.options import AgentName
from tenure.cli.shown import Shown, context
from tenure.cli.views import suggestions as views


def suggest(name: AgentName, /) -> Shown:
    """Propose the rules that would have saved most of the questions that people approved.

    It changes nothing. No rule rests on one conversation, or passes a call that was declined.
    """
    return Shown(suggestions.suggest(context(), name), views.suggested)
