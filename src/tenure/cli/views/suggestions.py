"""Suggested rules."""

from tenure.app.agents.suggestions import NEW_VERSION, DecidedCall, Suggested, Suggestion
from tenure.cli.views.parts import Lines, field, line, next_move, short, warnings
from tenure.core.values import to_json
from tenure.core.wording import counted


def suggested(found: Suggested) -> Lines:
    decided = f"approved {counted(found.approved, 'call')} and declined {found.declined:,}"
    yield line((found.agent, "bold"), f": people {decided}, in {counted(found.runs, 'run')}.")
    if found.why_none:
        yield line(f"Nothing to suggest: {found.why_none}.")
    else:
        questions = counted(found.questions, "question")
        yield line(
            f"At {found.level}, these rules would have saved {found.saves:,} of {questions}."
        )
    for number, each in enumerate(found.suggestions, 1):
        yield line()
        yield from _suggestion(number, each, found.declined)
    if found.withheld or found.suggestions:
        yield line()
    for held in found.withheld:
        passes = counted(held.declined_passed, "declined call")
        yield line(("Not suggested: ", "yellow"), f"{held.summary}.")
        yield line(f"  It would pass {passes}, such as {_call(held.examples[0])}")
    if found.left:
        left = ", ".join(f"{tool} {count:,}" for tool, count in found.left.items())
        yield line(f"Questions left: {left}.")
    if found.unguarded:
        passes = counted(len(found.unguarded), "declined call")
        first = _call(found.unguarded[0])
        yield from warnings([f"at {found.level} it already allows {passes}, such as {first}"])
    if found.suggestions:
        if not found.declined:
            yield from warnings(["with no declined call to go by, read what each rule gives away."])
        yield line("Nothing has been changed. Each key above replaces that key in the declaration.")
        yield line(NEW_VERSION)
        yield next_move(f"tenure agent check {found.agent} --file FILE --against-runs")


def _suggestion(number: int, each: Suggestion, declined: int) -> Lines:
    yield line((f"{number}. {each.summary[:1].upper()}{each.summary[1:]}", "bold"))
    saves = f"{counted(each.saves, 'question')} in {counted(each.conversations, 'conversation')}"
    more = f", and asks {each.newly_asked:,} more" * bool(each.newly_asked)
    yield field("saves", (saves, "green"), ", with the rules above" * (number > 1), more)
    passes = f"{each.declined_passed} of {declined:,} would have passed"
    yield field("declined", passes if declined else "no call has been declined")
    for name, sentences in (("hijacked", each.gains), ("only if", each.assumes)):
        yield from (field("" if at else name, text) for at, text in enumerate(sentences))
    yield from (line((f"    {text}", "cyan")) for text in each.change)


def _call(call: DecidedCall) -> str:
    return f"{call.tool} {short(to_json(call.arguments))} in {call.run}"
