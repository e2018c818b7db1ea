"""Every route, and the least role that may use it."""

from dataclasses import dataclass
from typing import Literal

from tenure.admin.pages import (
    agents,
    approvals,
    audit,
    cases,
    deployment,
    drafts,
    evaluations,
    hardening,
    learning,
    rules,
    runs,
    settings,
    signing,
    tasks,
)
from tenure.admin.visit import Handler
from tenure.core.roles import Role

ANYONE, VIEWER, APPROVER, ADMIN = None, Role.VIEWER, Role.APPROVER, Role.ADMIN


@dataclass(frozen=True, slots=True)
class Rule:
    """`again` is the page that a refused form is shown on, with all that was typed into it."""

    method: Literal["GET", "POST"]
    path: str
    needs: Role | None
    handler: Handler
    again: Handler | None = None


RULES = (
    Rule("GET", "/sign-in", ANYONE, signing.page, signing.form),
    Rule("POST", "/sign-in", ANYONE, signing.sign_in, signing.form),
    Rule("POST", "/sign-out", VIEWER, signing.sign_out),
    Rule("GET", "/", VIEWER, agents.home),
    Rule("GET", "/agents", VIEWER, agents.listed),
    Rule("GET", "/agents/{name}", VIEWER, agents.one),
    Rule("GET", "/agents/{name}/versions", VIEWER, agents.versions),
    Rule("POST", "/agents/{name}/check", APPROVER, agents.check_tools, agents.one),
    Rule("POST", "/agents/{name}/grant", ADMIN, agents.grant, agents.one),
    Rule("POST", "/agents/{name}/revoke", APPROVER, agents.revoke, agents.one),
    Rule("POST", "/agents/{name}/goal", ADMIN, agents.give_goal, agents.one),
    Rule("POST", "/agents/{name}/reset", APPROVER, agents.reset, agents.one),
    Rule("POST", "/agents/{name}/pause", APPROVER, agents.pause, agents.one),
    Rule("POST", "/agents/{name}/lift", ADMIN, agents.lift, agents.one),
    Rule("GET", "/agents/{name}/cases", VIEWER, cases.listed),
    Rule("POST", "/agents/{name}/cases", ADMIN, cases.add, cases.listed),
    Rule("POST", "/agents/{name}/cases/{id}/remove", ADMIN, cases.remove, cases.listed),
    Rule("GET", "/agents/{name}/cases/{id}", VIEWER, cases.editor),
    Rule("POST", "/agents/{name}/cases/{id}", ADMIN, cases.change, cases.editor),
    Rule("GET", "/agents/{name}/drafts", VIEWER, drafts.listed),
    Rule("POST", "/agents/{name}/drafts", ADMIN, drafts.start, drafts.listed),
    Rule("GET", "/agents/{name}/drafts/{id}", VIEWER, drafts.editor),
    Rule("POST", "/agents/{name}/drafts/{id}", ADMIN, drafts.keep_edited, drafts.editor),
    Rule("POST", "/agents/{name}/drafts/{id}/keep", ADMIN, drafts.keep, drafts.listed),
    Rule("POST", "/agents/{name}/drafts/{id}/drop", ADMIN, drafts.drop, drafts.listed),
    Rule("GET", "/agents/{name}/evaluations", VIEWER, evaluations.of_agent),
    Rule("POST", "/agents/{name}/evaluations", ADMIN, evaluations.start, evaluations.of_agent),
    Rule("POST", "/agents/{name}/estimate", ADMIN, evaluations.estimate, evaluations.of_agent),
    Rule("GET", "/agents/{name}/hardening", VIEWER, hardening.of_agent),
    Rule("GET", "/agents/{name}/hardening/new", VIEWER, hardening.estimate, hardening.of_agent),
    Rule("POST", "/agents/{name}/hardening", ADMIN, hardening.start, hardening.estimate),
    Rule("GET", "/agents/{name}/rules", VIEWER, rules.of_agent),
    Rule("POST", "/agents/{name}/rules", ADMIN, rules.search, rules.of_agent),
    Rule("POST", "/agents/{name}/rules/replay", ADMIN, rules.replay_file, rules.of_agent),
    Rule("GET", "/agents/{name}/learning", VIEWER, learning.of_agent),
    Rule("POST", "/agents/{name}/lessons/{id}/try", ADMIN, learning.try_out, learning.of_agent),
    Rule("POST", "/agents/{name}/lessons/{id}/adopt", ADMIN, learning.adopt, learning.of_agent),
    Rule("POST", "/agents/{name}/lessons/{id}/retire", ADMIN, learning.retire, learning.of_agent),
    Rule("GET", "/agents/{name}/deployment", VIEWER, deployment.page),
    Rule("POST", "/agents/{name}/keys", ADMIN, deployment.make_key, deployment.page),
    Rule("POST", "/agents/{name}/keys/{id}/revoke", ADMIN, deployment.revoke_key, deployment.page),
    Rule("POST", "/agents/{name}/watch", ADMIN, deployment.watch, deployment.page),
    Rule("POST", "/agents/{name}/guard", APPROVER, deployment.guard, deployment.page),
    Rule("GET", "/evaluations", VIEWER, evaluations.listed),
    Rule("GET", "/evaluations/{id}", VIEWER, evaluations.one),
    Rule("POST", "/evaluations/{id}/resume", ADMIN, evaluations.resume, evaluations.one),
    Rule("GET", "/compare", VIEWER, evaluations.compare),
    Rule("GET", "/runs", VIEWER, runs.listed),
    Rule("GET", "/runs/{id}", VIEWER, runs.one),
    Rule("GET", "/runs/{id}/steps/{step}", VIEWER, runs.step),
    Rule("POST", "/runs/{id}/keep", ADMIN, runs.keep, runs.one),
    Rule("POST", "/runs/{id}/reflect", ADMIN, runs.reflect, runs.one),
    Rule("POST", "/runs/{id}/resume", APPROVER, runs.resume, runs.one),
    Rule("GET", "/learning", VIEWER, learning.listed),
    Rule("GET", "/approvals", VIEWER, approvals.listed),
    Rule("GET", "/approvals/{id}", VIEWER, approvals.one),
    Rule("POST", "/approvals/{id}/approve", APPROVER, approvals.approve, approvals.refused),
    Rule("POST", "/approvals/{id}/decline", APPROVER, approvals.decline, approvals.refused),
    Rule("GET", "/tasks/{id}", VIEWER, tasks.one),
    Rule("POST", "/tasks/{id}/cancel", ADMIN, tasks.cancel),
    Rule("GET", "/audit", VIEWER, audit.listed),
    Rule("GET", "/audit/verify", VIEWER, audit.checking),
    Rule("GET", "/audit/verdict", VIEWER, audit.verdict),
    Rule("GET", "/settings", VIEWER, settings.page),
    Rule("POST", "/settings", ADMIN, settings.change, settings.page),
    Rule("POST", "/settings/password", VIEWER, settings.change_password, settings.page),
    Rule("POST", "/settings/pause", APPROVER, settings.pause_all, settings.page),
    Rule("POST", "/settings/lift", ADMIN, settings.lift_all, settings.page),
    Rule("POST", "/settings/people", ADMIN, settings.add_person, settings.page),
    Rule("POST", "/settings/people/{name}/role", ADMIN, settings.set_role, settings.page),
    Rule("POST", "/settings/people/{name}/password", ADMIN, settings.reset_password, settings.page),
    Rule("POST", "/settings/people/{name}/remove", ADMIN, settings.remove_person, settings.page),
)
