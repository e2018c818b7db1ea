"""Drafted cases."""

from tenure.app.cases.drafting import Drafted
from tenure.cli.views.parts import Lines, field, line, next_move, warnings
from tenure.core.cases.drafts import UNEDITED
from tenure.core.wording import counted


def drafted(done: Drafted) -> Lines:
    if done.file:
        yield line(f"Wrote {counted(len(done.drafts), 'draft')} to {done.file}. No case was added.")
    else:
        yield line(f"There is no new case to propose for {done.agent}, so no file was written.")
    yield from (field(label, said) for label, said in done.account)
    if blank := done.count("skeleton"):
        yield field("to write", f'{counted(blank, "skeleton")}, marked "{UNEDITED}"')
    yield from warnings(done.warnings)
    if done.model is None and (blank or not done.drafts):
        yield next_move(f"tenure eval draft {done.agent} --using MODEL", "With a model")
    if done.next:
        yield line(
            "Read each draft, and correct or delete it: it is only a guess at what is right."
        )
        yield next_move(done.next)
