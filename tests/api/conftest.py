import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def on_loopback(project, monkeypatch):
    """The frameworks reach the scripted model, and nothing else."""
    for name, value in {
        "OPENAI_BASE_URL": project.server.url,
        "OPENAI_API_BASE": project.server.url,
        "OPENAI_API_KEY": "none",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "LANGSMITH_TRACING": "false",
        "PYDANTIC_AI_NO_VERSION_CHECK": "1",
        "PYDANTIC_AI_NO_BANNER": "1",
        "DO_NOT_TRACK": "1",
    }.items():
        monkeypatch.setenv(name, value)
    answer = project.server.answer

    def with_all_fields(chat):
        reply = answer(chat)
        if isinstance(reply.body, dict) and "choices" in reply.body:
            reply.body.update(id="reply", created=1, model="scripted")
            usage = reply.body["usage"]
            usage["total_tokens"] = usage["prompt_tokens"] + usage["completion_tokens"]
        return reply

    monkeypatch.setattr(project.server, "answer", with_all_fields)
    return project


@pytest.fixture
def example(on_loopback):
    """Copies an example into the project with each (old, new) edit made, and declares it."""
    project = on_loopback

    def copy(name, *edits):
        shutil.copytree(ROOT / "examples" / name, project.folder, dirs_exist_ok=True)
        code = (project.folder / "agent.py").read_text()
        for old, new in edits:
            assert old in code
            code = code.replace(old, new)
        (project.folder / "agent.py").write_text(code)
        project("agent", "declare", "agent.yaml")
        project("eval", "import", "support", "cases.yaml")
        return project

    return copy
