"""A live run follows the links of a site that its goal names, but not without end."""

from support.scripts import in_turn
from support.server import call

from tenure.core.gate.named_sites import MOST_FOLLOWED

WEB = '''
def fetch(url: str) -> str:
    """Open a page."""
    return "".join(f'<a href="/books/{number}">Book</a>' for number in range(20))
'''


def test_a_run_follows_a_named_sites_links_and_then_asks(project):
    (project.folder / "web.py").write_text(WEB)
    tools = {"fetch": {"source": "web", "effect": "read"}}
    project.declare(sources={"web": {"python": "web.py"}}, tools=tools, budget={"steps": 30})
    books = [f"club.example/books/{number}" for number in range(MOST_FOLLOWED + 1)]
    project.server.script = in_turn(*(call("fetch", url=url) for url in ("club.example", *books)))
    steps = project.run("List the books on club.example", code=None)["steps"]
    assert [step["verdict"] for step in steps] == ["allow"] * (MOST_FOLLOWED + 1) + ["ask"]
