"""The schema, for SQLite and PostgreSQL alike.

A `data` column holds one value of `core` as JSON. The columns beside it exist to be searched.
"""

from sqlalchemy import (
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    false,
)

REVISION = "0004"
metadata = MetaData()

settings = Table(
    "settings",
    metadata,
    Column("key", Text, primary_key=True),
    Column("data", Text, nullable=False),
)

snapshots = Table(
    "snapshots",
    metadata,
    Column("id", Text, primary_key=True),
    Column("data", Text, nullable=False),
)

agents = Table(
    "agents",
    metadata,
    Column("name", Text, primary_key=True),
    Column("snapshot", Text, ForeignKey("snapshots.id"), nullable=False),
    Column("declared_at", Double, nullable=False),
)

# Hashes of the files that an agent was declared with, which outlast their folder.
declared_files = Table(
    "declared_files",
    metadata,
    Column("agent", Text, ForeignKey("agents.name"), primary_key=True),
    Column("data", Text, nullable=False),
    Column("path", Text),  # of the declaration
)

# Trials of defences, and the admin's last search for rules and replay of a declaration file.
agent_results = Table(
    "agent_results",
    metadata,
    Column("agent", Text, ForeignKey("agents.name"), primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("at", Double, nullable=False),
    Column("quotes_runs", Boolean, nullable=False),
    Column("data", Text, nullable=False),
)

# Each version that has been an agent's declared one, in order.
declared_versions = Table(
    "declared_versions",
    metadata,
    Column("agent", Text, ForeignKey("agents.name"), primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("snapshot", Text, ForeignKey("snapshots.id"), nullable=False),
    Column("declared_at", Double, nullable=False),
)

# When each agent's sources were last opened, and how their files were then.
source_checks = Table(
    "source_checks",
    metadata,
    Column("agent", Text, ForeignKey("agents.name"), primary_key=True),
    Column("data", Text, nullable=False),
)

cases = Table(
    "cases",
    metadata,
    Column("agent", Text, ForeignKey("agents.name"), primary_key=True),
    Column("id", Text, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("data", Text, nullable=False),
)

case_drafts = Table(
    "case_drafts",
    metadata,
    Column("agent", Text, ForeignKey("agents.name"), primary_key=True),
    Column("id", Text, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("run", Text),
    Column("review", Text),
    Column("data", Text, nullable=False),
)

drafts = Table(
    "drafts",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("folder", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("data", Text, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("agent", Text, nullable=False),
    Column("snapshot", Text, ForeignKey("snapshots.id"), nullable=False),
    Column("evaluation", Text),
    Column("live", Boolean, nullable=False),
    Column("parent", Text),
    Column("root", Text),
    Column("started_at", Double, nullable=False),
    Column("goal", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("steps", Integer, nullable=False),
    Column("cost", Double),
    Column("went_wrong", Boolean, nullable=False),
    Column("lessons", Text, nullable=False),
    Column("length", Integer, nullable=False),
    Column("held_until", Double),
    Column("data", Text, nullable=False),
    Column("watched", Boolean, nullable=False, server_default=false()),
    Column("outcome", Text),  # what its evaluation made of it
    # It has all that a search looks at, so that only the rows which match are read.
    Index("runs_by_time", "live", "started_at", "agent", "status", "went_wrong", "goal"),
    # It has all that an agent's weekly figures need, so that they read no rows.
    Index("runs_by_agent", "agent", "live", "started_at", "went_wrong", "steps", "cost", "lessons"),
    Index("runs_by_evaluation", "evaluation"),
)

# One row holds the events that one transaction added, starting at `position`.
events = Table(
    "events",
    metadata,
    Column("run", Text, ForeignKey("runs.id"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("data", Text, nullable=False),
)

approvals = Table(
    "approvals",
    metadata,
    Column("id", Text, primary_key=True),
    Column("run", Text, ForeignKey("runs.id"), nullable=False, index=True),
    Column("step", Integer, nullable=False),
    Column("agent", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("asked_at", Double, nullable=False),
    Column("root", Text, nullable=False),
    Column("fleeting", Boolean, nullable=False),
    Index("approvals_by_state", "state", "asked_at"),
)

# What an id that the live gateway gave out stands for. `key` begins with its agent's name.
links = Table(
    "links",
    metadata,
    Column("key", Text, primary_key=True),
    Column("run", Text, ForeignKey("runs.id"), nullable=False, index=True),
    Column("data", Text, nullable=False),
)

# The latest request of each agent that was unlike those of its evaluation.
mismatches = Table(
    "mismatches",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("data", Text, nullable=False),
)

# `number` is the order in which they began. Clocks can be wrong, so no time decides that.
evaluations = Table(
    "evaluations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("agent", Text, nullable=False),
    Column("snapshot", Text, ForeignKey("snapshots.id"), nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("summary", Text, nullable=False),
    Column("evidence", Text),
    Column("data", Text, nullable=False),
    Column("number", Integer, nullable=False, server_default="0"),
    Column("other_usage", Text),  # what was spent on runs that have no stored outcome
    Index("evaluations_by_number", "number"),
    Index("evaluations_by_agent", "agent", "number"),
    Index("evaluations_by_fingerprint", "fingerprint", "number"),
)

outcomes = Table(
    "outcomes",
    metadata,
    Column("evaluation", Text, ForeignKey("evaluations.id"), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("fault", Boolean, nullable=False),
    Column("data", Text, nullable=False),
)

# Each model, prompt and set of tools that an entry sent in an evaluation's clean runs.
evaluated_requests = Table(
    "evaluated_requests",
    metadata,
    Column("evaluation", Text, ForeignKey("evaluations.id"), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("relays", Boolean, nullable=False),
    Column("data", Text, nullable=False),
)

failures = Table(
    "failures",
    metadata,
    Column("id", Text, primary_key=True),
    Column("agent", Text, nullable=False, index=True),
    Column("data", Text, nullable=False),
)

payments = Table(
    "payments",
    metadata,
    Column("failure", Text, ForeignKey("failures.id"), primary_key=True),
    Column("evaluation", Text, ForeignKey("evaluations.id"), primary_key=True),
    Column("data", Text, nullable=False),
)

# The latest setback of each version of an agent. In either column, "*" stands for every one.
setbacks = Table(
    "setbacks",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    Column("data", Text, nullable=False),
)

grants = Table(
    "grants",
    metadata,
    Column("agent", Text, ForeignKey("agents.name"), primary_key=True),
    Column("data", Text, nullable=False),
)

# The latest of each agent.
ended_grants = Table(
    "ended_grants",
    metadata,
    Column("agent", Text, ForeignKey("agents.name"), primary_key=True),
    Column("data", Text, nullable=False),
)

lessons = Table(
    "lessons",
    metadata,
    Column("id", Text, primary_key=True),
    Column("agent", Text, nullable=False, index=True),
    Column("data", Text, nullable=False),
)

streaks = Table(
    "streaks",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("data", Text, nullable=False),
)

pauses = Table(
    "pauses",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("data", Text, nullable=False),
)

watches = Table(
    "watches",
    metadata,
    Column("agent", Text, ForeignKey("agents.name"), primary_key=True),
    Column("data", Text, nullable=False),
)

incidents = Table(
    "incidents",
    metadata,
    Column("agent", Text, nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("at", Double, nullable=False),
)

# What standing approvals have let through in the last day. `slot` is a tool and its argument.
spending = Table(
    "spending",
    metadata,
    Column("agent", Text, nullable=False, index=True),
    Column("slot", Text, nullable=False),
    Column("amount", Double, nullable=False),
    Column("at", Double, nullable=False),
)

notices = Table(
    "notices",
    metadata,
    Column("id", Text, primary_key=True),
    Column("due_at", Double, nullable=False),
    Column("data", Text, nullable=False),
)

accounts = Table(
    "accounts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("data", Text, nullable=False),
)

# Sign-ins to the admin, and its one-time links. `key` is a hash of the secret.
sessions = Table(
    "sessions",
    metadata,
    Column("key", Text, primary_key=True),
    Column("account", Text, nullable=False, index=True),
    Column("expires_at", Double, nullable=False),
    Column("data", Text, nullable=False),
)

# Recent tries at a password that were not right.
sign_in_tries = Table(
    "sign_in_tries",
    metadata,
    Column("name", Text, nullable=False),
    Column("at", Double, nullable=False),
)

# What deployed agents identify themselves with. `hash` is a hash of the secret.
agent_keys = Table(
    "agent_keys",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("agent", Text, ForeignKey("agents.name"), nullable=False),
    Column("data", Text, nullable=False),
)

# Work that the admin has handed to a process of its own.
# The process that is working on an evaluation or a live run, for as long as it renews this.
leases = Table(
    "leases",
    metadata,
    Column("subject", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("until", Double, nullable=False),
)

tasks = Table(
    "tasks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("heard_at", Double, nullable=False),
    Column("ended", Boolean, nullable=False, index=True),
    Column("data", Text, nullable=False),
    Column("approval", Text, index=True),
)

audit = Table(
    "audit",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("at", Double, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("previous", Text, nullable=False),
    Column("hash", Text, nullable=False),
    Index("audit_by_agent", "agent", "number"),
)

# Alembic's own table, so that a new store is made and stamped without the cost of importing it.
version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))
