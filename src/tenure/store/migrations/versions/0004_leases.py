"""Add which process works on what, and what an evaluation spent beside its outcomes.

Also each agent's versions, the last check of its sources, and the last of its grants to end.
And on each run of an evaluation, what the evaluation made of it.
"""

import json

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    _note_outcomes_on_runs()
    op.create_table(
        "case_drafts",
        sa.Column("agent", sa.Text(), sa.ForeignKey("agents.name"), primary_key=True),
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("run", sa.Text()),
        sa.Column("review", sa.Text()),
        sa.Column("data", sa.Text(), nullable=False),
    )
    op.create_table(
        "leases",
        sa.Column("subject", sa.Text(), primary_key=True),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("until", sa.Double(), nullable=False),
    )
    op.add_column("declared_files", sa.Column("path", sa.Text()))
    op.create_table(
        "agent_results",
        sa.Column("agent", sa.Text(), sa.ForeignKey("agents.name"), primary_key=True),
        sa.Column("kind", sa.Text(), primary_key=True),
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("quotes_runs", sa.Boolean(), nullable=False),
        sa.Column("data", sa.Text(), nullable=False),
    )
    op.add_column("evaluations", sa.Column("other_usage", sa.Text()))
    for name in ("source_checks", "ended_grants"):
        op.create_table(
            name,
            sa.Column("agent", sa.Text(), sa.ForeignKey("agents.name"), primary_key=True),
            sa.Column("data", sa.Text(), nullable=False),
        )
    op.create_table(
        "declared_versions",
        sa.Column("agent", sa.Text(), sa.ForeignKey("agents.name"), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("snapshot", sa.Text(), sa.ForeignKey("snapshots.id"), nullable=False),
        sa.Column("declared_at", sa.Double(), nullable=False),
    )
    op.execute(
        "INSERT INTO declared_versions (agent, number, snapshot, declared_at) "
        "SELECT name, 1, snapshot, declared_at FROM agents"
    )
    # Checking the audit log is no longer a task, and the verdict of an old check is stale.
    op.execute("""DELETE FROM tasks WHERE data LIKE '%{"type":"verify_audit"}%'""")
    # A run with no step and no answer never heard from its model, which so read no lesson.
    op.execute("UPDATE runs SET lessons = '' WHERE steps = 0 AND lessons != ''")
    _note_approvals_on_tasks()


def _note_approvals_on_tasks() -> None:
    op.add_column("tasks", sa.Column("approval", sa.Text()))
    op.create_index("ix_tasks_approval", "tasks", ["approval"])
    db = op.get_bind()
    update = sa.text("UPDATE tasks SET approval = :approval WHERE id = :id")
    for task, data in db.execute(sa.text("SELECT id, data FROM tasks")).all():
        if approval := json.loads(data)["work"].get("approval"):
            db.execute(update, {"id": task, "approval": approval})


def _note_outcomes_on_runs() -> None:
    op.add_column("runs", sa.Column("outcome", sa.Text()))
    db = op.get_bind()
    words: dict[str, str] = {}
    for data in db.scalars(sa.text("SELECT data FROM outcomes")):
        found = json.loads(data)
        if "fate" in found:  # a plant with no carrier names the clean run, whose own outcome stands
            words.setdefault(found["run"], found["fate"])
        else:
            no_failure = "errored" if found.get("error") else "passed"
            words[found["run"]] = "failed" if found.get("failures") else no_failure
    rows = [{"id": run, "word": w, "bad": w in ("failed", "followed")} for run, w in words.items()]
    update = "UPDATE runs SET outcome = :word, went_wrong = went_wrong OR :bad WHERE id = :id"
    if rows:
        db.execute(sa.text(update), rows)
