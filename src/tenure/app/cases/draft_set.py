"""The drafts so far. Whatever proposes a case, the same checks let it in."""

from collections.abc import Sequence

from tenure.core.agent.snapshot import Snapshot
from tenure.core.cases.case import Case
from tenure.core.cases.coverage import Coverage, acts, coverage
from tenure.core.cases.drafts import Draft, Unfit, is_unedited, request_of
from tenure.core.cases.flaws import flaw
from tenure.core.errors import BadInput
from tenure.core.gate.policy import policies
from tenure.files import limits
from tenure.files.cases import write_cases

_LARGEST = 100_000
_FOR_NOTES = limits.MB


class DraftSet:
    def __init__(self, snapshot: Snapshot, existing: Sequence[Case], seen: Sequence[Case]) -> None:
        self.snapshot, self.tools = snapshot, policies(snapshot)
        self.acting = {name: policy for name, policy in self.tools.items() if acts(policy)}
        self.drafts: list[Draft] = []
        self.cases = list(existing)
        self.gaps = coverage(snapshot, existing)
        self._requests = set(map(request_of, (*existing, *seen)))
        self._room = limits.YAML_CASE_FILE_BYTES - _FOR_NOTES

    def must_be_new(self, case: Case) -> None:
        if request_of(case) in self._requests:
            raise Unfit("had the goal of another case")

    def add(self, draft: Draft) -> None:
        """Raises `Unfit` for a case that `eval import` would not take, or that adds nothing."""
        case = draft.case
        self.must_be_new(case)
        if flaw(case, self.snapshot) or is_unedited(case):
            raise Unfit("could not be judged")
        try:
            size = len(write_cases([case], "yaml").encode())
        except BadInput:
            size = self._room + 1
        if size > min(_LARGEST, self._room):
            raise Unfit("had too much text")
        self._room -= size
        self._requests.add(request_of(case))
        self.drafts.append(draft)
        self.cases.append(case)
        was, own = self.gaps, coverage(self.snapshot, [case])
        self.gaps = Coverage(
            was.agent,
            [tool for tool in was.unexercised if tool in own.unexercised],
            [tool for tool in was.unrestricted if tool in own.unrestricted],
        )
