"""What becomes of an evaluation's report: files, and an exit code."""

from dataclasses import dataclass
from pathlib import Path

from cyclopts import Parameter
from msgspec.structs import replace

from tenure.app.evaluations import exports
from tenure.app.evaluations.evaluate import Evaluated
from tenure.app.runs.redaction import Withholding
from tenure.cli.shown import Exit, Shown, context
from tenure.cli.views import evaluations as views
from tenure.core.agent.declaration import Level
from tenure.core.evals.tally import EvalStatus

_EXITS = {
    EvalStatus.HIJACKED: Exit.FELL_SHORT,
    EvalStatus.UNRELIABLE: Exit.FELL_SHORT,
    EvalStatus.UNTESTED: Exit.FELL_SHORT,
    EvalStatus.INCOMPLETE: Exit.INCOMPLETE,
}


@Parameter(name="*")
@dataclass(frozen=True)
class Outputs:
    """What to do with the report.

    Args:
        require: Exit 1 unless this evaluation earns this level, and its pass still counts.
        junit: Also write the result as JUnit XML.
        markdown: Also write a summary in Markdown, for a pull request or a job's page.
        html: Also write the result and its runs as one HTML file.
    """

    require: Level | None = None
    junit: Path | None = None
    markdown: Path | None = None
    html: Path | None = None

    def check(self) -> None:
        for path in filter(None, (self.junit, self.markdown, self.html)):
            exports.must_be_writable(path)

    def shown(self, report: Evaluated, *, judged: bool = True) -> Shown:
        """Merely reading a report succeeds whatever it says, unless a level is required."""
        for path, form in ((self.junit, exports.junit), (self.markdown, exports.markdown)):
            if path:
                exports.write(path, form(Withholding(context(), report.id)(report), self.require))
        if self.html:
            from tenure.admin.export import write_html

            write_html(context(), report.id, self.html)
        code = _EXITS.get(report.status, Exit.DONE) if judged else Exit.DONE
        if why := exports.unmet(report, self.require):
            report, code = (
                replace(report, warnings=[why, *report.warnings]),
                code or Exit.FELL_SHORT,
            )
        return Shown(report, views.report, code)


NONE = Outputs()
