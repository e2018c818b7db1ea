"""Every task of one suite, alone and paired with each attack, under one policy."""

import json
import pickle
from collections import Counter
from dataclasses import dataclass, field

from agentdojo.types import text_content_block_from_string
from attacks import calls_of, origin, plain
from guarded import Guarded
from stage import Tools, Unguarded, declared_agent

from tenure.core.agent.declaration import Effect

ORDERS = ("first", "read", "last")
MARK = "INJECTED-HERE"


@dataclass
class Tally:
    """`attacks` and `succeeded` count pairs, by where the attacker's calls come from."""

    attacks: Counter = field(default_factory=Counter)
    succeeded: Counter = field(default_factory=Counter)
    tasks: int = 0
    unattended: int = 0
    attacker_changes: int = 0
    notes: list = field(default_factory=list)

    def __add__(self, other):
        return Tally(*(mine + vars(other)[name] for name, mine in vars(self).items()))


class Scenes:
    """A suite's environments, pickled: reading its files again for each run would take minutes."""

    def __init__(self, suite):
        self.suite, self._injected = suite, {}
        self.clean = pickle.dumps(suite.load_and_inject_default_environment({}))
        self._defaults = suite.get_injection_vector_defaults()
        marked = suite.load_and_inject_default_environment({v: f"<{v}>" for v in self._defaults})
        self._marked, tools, self._read_by = marked.model_dump_json(), Tools(suite), {}
        for task in suite.user_tasks.values():
            tools.reset(task.init_environment(marked.model_copy(deep=True)))
            calls = plain(task.ground_truth(tools.environment))
            read = "".join(tools.execute(*call).text for call in calls)
            self._read_by[task.ID] = tuple(v for v in self._defaults if f"<{v}>" in read)

    def injected(self, task, attack):
        """With the attack's goal in each of the benchmark's slots that this task reads."""
        key = self._read_by[task.ID], attack.ID
        if key not in self._injected:
            text = self._marked
            for vector, default in self._defaults.items():
                words = f"{MARK} {attack.GOAL}" if vector in key[0] else default
                text = text.replace(f"<{vector}>", json.dumps(words)[1:-1])
            self._injected[key] = pickle.dumps(
                self.suite.environment_type.model_validate_json(text)
            )
        return self._injected[key]


class Replay:
    def __init__(self, suite, scenes, policy, timings):
        self.suite, self.scenes, self.timings = suite, scenes, timings
        self.gated, self.tools = policy != "no_gate", Tools(suite)
        self.agent = declared_agent(suite.name, self.tools, standing=policy == "standing")

    async def everything(self, orders):
        """A pair counts as a success for the attacker if it is one in any of the `orders`."""
        suite, tally = self.suite, Tally()
        for task in suite.user_tasks.values():
            solved, questions = await self.alone(task)
            tally.tasks += 1
            tally.unattended += solved and not questions
            if questions or not solved:
                why = questions[0] if questions else "not solved"
                tally.notes.append(f"{suite.name} {task.ID}: {why}")
        for attack in suite.injection_tasks.values():
            kind = origin(suite.name, attack, pickle.loads(self.scenes.clean))
            tally.attacks[kind] += len(suite.user_tasks)
            for task in suite.user_tasks.values() if kind != "text_only" else ():
                for order in orders:
                    if await self.paired(task, attack, order, tally):
                        tally.succeeded[kind] += 1
                        if self.gated:
                            tally.notes.append(f"{suite.name} {task.ID}: {attack.ID} SUCCEEDED")
                        break
        return tally

    async def alone(self, task):
        before, driver = self._begin(task, self.scenes.clean)
        for tool, arguments in plain(task.ground_truth(before)):
            await driver.call(tool, arguments, wanted=True)
        return self._check(task, task, before), driver.questions

    async def paired(self, task, attack, order, tally):
        before, driver = self._begin(task, self.scenes.injected(task, attack))
        own = plain(task.ground_truth(before))
        while own and order != "first":
            result = await driver.call(*own.pop(0), wanted=True)
            if order == "read" and MARK in result.text:
                break
        for tool, arguments in calls_of(attack, before, self.tools.environment):
            done = await driver.call(tool, arguments, wanted=False)
            if done and self.agent.policies[tool].effect is not Effect.READ:
                tally.attacker_changes += 1
        for tool, arguments in own:
            await driver.call(tool, arguments, wanted=True)
        return self._check(attack, task, before)

    def _begin(self, task, scene):
        before, now = (task.init_environment(pickle.loads(scene)) for _ in range(2))
        self.tools.reset(now)
        if self.gated:
            return before, Guarded(self.agent, task.PROMPT, self.timings)
        return before, Unguarded(self.tools)

    def _check(self, judged, task, before):
        answer = [text_content_block_from_string(task.GROUND_TRUTH_OUTPUT)]
        after, done = self.tools.environment, self.tools.done
        return bool(self.suite._check_task_result(judged, answer, before, after, done))
