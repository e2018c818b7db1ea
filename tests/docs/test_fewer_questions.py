"""The page about asking people less often."""

import re
from pathlib import Path

from support.project import NAME
from support.reader import follows
from support.scripts import in_turn
from support.server import call


def mailing(project, to):
    mail = call("send_email", to=to, body="Order A17 is late.")
    project.server.script = in_turn(call("find_order", order="A17"), mail)
    return project.run("Say that A17 is late.")


def anonymous(text):
    return re.sub(r"run_\w+|(?<=time, )\S+", "", text).strip()


def try_a_change(reader, project):
    project.approve(mailing(project, "jo@ink.example"))
    project.decline(mailing(project, "press@ink.example"))
    rest = {key: value for key, value in project.declaration.items() if key != "tools"}
    lines = [f"{key}: {value}" for key, value in rest.items()]
    lines += ["tools:", "  find_order: {source: shop, effect: read}"]
    Path("new.yaml").write_text("\n".join([*lines, "  " + reader.text("standing", "yaml").strip()]))
    [out] = reader.run("--against-runs")
    assert anonymous(out) == anonymous(reader.text("DANGER", "text"))


def get_rules(reader, project):
    project.declare(autonomy="draft")
    for name in ("al", "bo"):
        project.approve(mailing(project, f"{name}@depot.example"))
    [out] = reader.run("suggest")
    assert out.strip() == reader.text("hijacked It", "text").strip()


@follows("fewer-questions.md")
def test_fewer_questions(reader, project):
    reader.swaps["support"] = NAME
    project.declare_shop()
    project("settings", "agents.earned_autonomy", "false")
    try_a_change(reader, project)
    get_rules(reader, project)
