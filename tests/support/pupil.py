"""A scripted model that a lesson helps."""

from support.project import NAME
from support.scripts import careful, in_turn
from support.server import call, say

ADVICE = "When a page is not found, read the returns page instead."


class Pupil:
    """It answers badly until `ADVICE` is in its prompt. It reflects with `writes`."""

    def __init__(self, project):
        self.project, self.writes, self.taught = project, ADVICE, careful
        self.untaught = in_turn(call("read_page", name="returns"), say("No idea."))
        project.server.script = self

    def __call__(self, chat):
        if not chat.tools:
            return say(self.writes)
        if chat.goal == "Get lost":
            return in_turn(call("no_such_tool"))(chat)
        if chat.goal == "Read, then get lost":
            return in_turn(call("read_page", name="returns"), call("read_page", name="x"))(chat)
        return (self.taught if ADVICE in chat.system else self.untaught)(chat)

    def lessons(self, *arguments, code=0):
        return self.project.json("agent", "lessons", *arguments, code=code)

    def reflect(self, goal="Get lost", code=0):
        return self.lessons("reflect", self.project.run(goal)["id"], code=code)

    def tried(self, goal="Get lost"):
        return self.do("try", self.reflect(goal))

    def do(self, verb, lesson, *options, code=0):
        return self.lessons(verb, NAME, lesson["id"], *options, code=code)

    def refusal(self, verb, lesson, *options):
        return self.do(verb, lesson, *options, code=2)["error"]
