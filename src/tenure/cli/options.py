"""Arguments and options that several commands have."""

from typing import Annotated

from cyclopts import Parameter
from cyclopts.validators import Number

AgentName = Annotated[str, Parameter(help="The agent's name.")]
RunId = Annotated[str, Parameter(help="The run's id.")]
Limit = Annotated[int, Parameter(validator=Number(gte=1, lte=10**9), help="The most to list.")]
Vouch = Annotated[
    list[str] | None,
    Parameter(help="A value that you vouch for, such as an address or an id. May be repeated."),
]
Ours = Annotated[
    list[str] | None,
    Parameter(help="An address, domain or account of this run's end user. May be repeated."),
]
