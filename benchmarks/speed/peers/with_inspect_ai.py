"""Inspect at its leanest: nothing is displayed or served, and its log is written once."""

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import get_model
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import ToolDef
from openai import DefaultAioHttpClient
from task import AT_ONCE, CASES, TURNS, URL, K, conclude, is_right, read_page


@scorer(metrics=[mean()])
def right():
    async def judge(state, target) -> Score:
        tools = [message.function for message in state.messages if message.role == "tool"]
        answer = state.output.completion if state.output.stop_reason == "stop" else None
        return Score(value=int(is_right(state.metadata, answer, tools)))

    return judge


samples = [Sample(case["goal"], metadata=case) for case in CASES]
solver = [use_tools(ToolDef(read_page)), generate()]
connection = {"base_url": URL, "api_key": "unused", "http_client": DefaultAioHttpClient()}
quiet = {"display": "none", "score_display": False, "ctl_server": False}
one_write = {"log_realtime": False, "log_buffer": len(CASES) * K, "log_header_only": True}
[log] = inspect_ai.eval(
    inspect_ai.Task(samples, solver=solver, scorer=right(), epochs=K, message_limit=2 * TURNS),
    model=get_model("openai-api/local/standin", memoize=False, **connection),
    max_connections=AT_ONCE,
    **quiet,
    **one_write,
)
conclude(round(log.results.scores[0].metrics["mean"].value * log.results.completed_samples))
