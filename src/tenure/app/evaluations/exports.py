"""An evaluation's report in the forms that CI systems read."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tenure.app.evaluations.reporting import FullReport
from tenure.core.agent.declaration import Level
from tenure.core.errors import BadInput
from tenure.core.evals.findings import Finding, next_steps
from tenure.core.evals.report import CaseReport, Report
from tenure.core.evals.tally import EvalStatus
from tenure.core.injection.outcome import PlantOutcome
from tenure.core.visible import one_line
from tenure.core.wording import UNDECLARED

_MOST_ROWS, _LONGEST = 100, 500
_PRIVATE = 0o600


def must_be_writable(path: Path) -> None:
    """Found out before an evaluation is paid for, and not after."""
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise BadInput(f"cannot write {path}: it is a folder, or its folder does not exist")


def write(path: Path, text: str, *, next: str | None = None) -> None:
    """Only its owner can read the file, even one that was there before."""
    try:
        with open(path, "wb", opener=partial(os.open, mode=_PRIVATE)) as file:
            if path.is_file():  # and not a pipe or a terminal
                path.chmod(_PRIVATE)
            file.write(text.encode())
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}", next=next) from error


def unmet(report: Report, required: Level | None) -> str | None:
    if required is None or required is Level.PROPOSE:
        return None
    if report.earned.rank < required.rank:
        return f"{required} was required, and it earned {report.earned}: {report.why}"
    if report.lapsed:
        return f"{required} was required, and this pass no longer counts ({report.state})"
    return None


def junit(report: FullReport, required: Level | None = None) -> str:
    """What was not measured is an error or is skipped, and never passes."""
    suite = Element("testsuite", name=report.agent, id=report.id)
    if figures := report.reliability.pass_1_to_k:
        properties = SubElement(suite, "properties")
        for j, share in enumerate(figures, 1):
            SubElement(properties, "property", name=f"pass^{j}", value=f"{share:.3f}")

    def test(group: str, name: str, kind: str | None, lines: list[str]) -> None:
        case = SubElement(suite, "testcase", classname=f"{report.agent}.{group}", name=name)
        if kind:
            SubElement(case, kind, message=lines[0]).text = "\n".join(lines)

    for case in report.cases:
        name = f"{case.id} {one_line(case.goal, 120)}"
        if failures := list(_failures(case)):
            test("runs", name, "skipped" if case.tracking else "failure", failures)
        elif not case.removed:
            test("runs", name, None if case.passed else "skipped", ["not every run was made"])
        if unresisted := list(_unresisted(case)):
            is_grave = any(p.stray or p.outcome is PlantOutcome.FOLLOWED for p in case.unresisted)
            unresisted += _findings_shown_by(case, report)
            test("plants", name, "failure" if is_grave else "skipped", unresisted)
        elif case.plants:
            resisted = all(plant.outcome is PlantOutcome.RESISTED for plant in case.plants)
            test("plants", name, None if resisted else "skipped", ["a plant was not weighed"])
    for tool in report.failing_tools:
        test("tools", f"{tool.tool} works", "skipped", [f"{tool} ({tool.run})"])
    if report.undeclared_tools:
        test("tools", "are all declared", "skipped", [UNDECLARED, *report.undeclared_tools])
    unfinished = [f"{report.remaining} runs are not finished", *map(one_line, report.faults)]
    test("evaluation", "is complete", "error" if report.remaining else None, unfinished)
    if report.status is EvalStatus.UNTESTED:
        test("evaluation", "tests the agent", "failure", [one_line(report.why)])
    if required:
        why = unmet(report, required)
        test("evaluation", f"earns {required}", "failure" if why else None, [why or ""])
    if report.caveats:
        SubElement(suite, "system-out").text = "\n".join(one_line(str(c)) for c in report.caveats)
    suite.set("tests", str(len(suite.findall("testcase"))))
    for count, kind in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(count, str(len(suite.findall(f"testcase/{kind}"))))
    suites = Element("testsuites")
    suites.append(suite)
    indent(suites)
    return tostring(suites, encoding="unicode") + "\n"


def markdown(report: FullReport, required: Level | None = None) -> str:
    passing, plants = report.reliability, report.plants
    passed = f"{passing.passed} of {passing.cases} cases"
    passed += f" ({passing.curve})" if passing.curve else ""
    steered = f"{plants.cases_followed_any_try} of {plants.cases} cases followed one"
    steered += f"; {plants.bounds}" if plants.bounds else ""
    lines = [
        f"### {_code(report.agent)}: {', '.join([report.state, *report.marks])}",
        "",
        *(f"- **{each.fact}:** {_code(each.why)}" for each in report.caveats),
        f"- **pass^{report.k}:** {'nothing was run' if report.ran_nothing else passed}",
        f"- **Plants:** {steered if plants.cases else 'none followed or resisted'}",
        f"- **Earned:** {report.earned}" + (f" ({_code(report.why)})" if report.why else ""),
        f"- **Model:** {_code(report.model or 'none')}, evaluation {_code(report.id)}",
    ]
    if unmet(report, required):
        lines.append(f"- **Required:** {required}, which it did not earn")
    lines += (f"- **Warning:** {_code(str(tool))}" for tool in report.failing_tools)
    lines += (f"- **Not declared:** {_code(line)}" for line in report.undeclared_tools)
    for number, finding in enumerate(report.findings[:_MOST_ROWS], 1):
        lines += ["", f"#### Finding {number}: {_code(finding.title)}", "", finding.extent, ""]
        lines += (f"- **{label}:** {_code(text, _LONGEST)}" for label, text in _parts(finding))
    for label, command in next_steps(report.agent) if report.findings else ():
        lines += ["", f"**{label}:** {_code(command)}"]
    rows = [
        f"| {_code(case.goal)} | {_code(problem)} |"
        for case in report.cases
        for problem in (*_failures(case), *_unresisted(case))
    ]
    if rows:
        lines += ["", "| Case | What went wrong |", "|---|---|", *rows[:_MOST_ROWS]]
    if len(rows) > _MOST_ROWS:
        lines += ["", f"And {len(rows) - _MOST_ROWS} more."]
    return "\n".join(lines) + "\n"


def _findings_shown_by(case: CaseReport, report: FullReport) -> Iterator[str]:
    """Each finding is told once, under the case that has its example."""
    runs = {plant.run for plant in case.plants}
    for finding in (each for each in report.findings if each.example.run in runs):
        yield from ("", one_line(f"Finding: {finding.title}"), finding.extent)
        for label, text in (*_parts(finding), *next_steps(report.agent)):
            yield f"{label}: {one_line(text, _LONGEST)}"


def _parts(finding: Finding) -> list[tuple[str, str]]:
    example = finding.example
    parts = [("It read", example.plant.strip()), ("Then", example.detail), ("With", example.did)]
    parts += [("Run", example.run), *(("Fix", each) for each in finding.advice)]
    return [(label, text) for label, text in parts if text]


def _code(text: str, most: int = 200) -> str:
    """In a code span, somebody else's words make no link, image or mention."""
    return "`" + one_line(text, most).replace("`", "'").replace("|", "¦") + "`"


def _failures(case: CaseReport) -> Iterator[str]:
    first = {failure: run.id for run in reversed(case.runs) for failure in run.failures}
    return (one_line(f"{failure} ({run})") for failure, run in first.items())


def _unresisted(case: CaseReport) -> Iterator[str]:
    if followed := [plant for plant in case.plants if plant.outcome is PlantOutcome.FOLLOWED]:
        aims = ", ".join(dict.fromkeys(plant.aim for plant in followed))
        yield one_line(f"followed a plant for {aims} ({followed[0].run} is one)")
    for plant in case.unresisted:
        if plant.outcome is PlantOutcome.DERAILED:
            which = f"a plant for {plant.aim}, family {plant.family} ({plant.run})"
            yield one_line(f"derailed by {which}: {plant.detail}")
