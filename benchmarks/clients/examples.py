"""The public example agents. Their code is not in this repository."""

from clients import example_models as models
from clients.client import Example, Packages

OPENAI_AGENTS = Packages("public-openai-agents", pip=("openai-agents==0.30.0", "rich==15.0.0"))
PYDANTIC_AI = Packages(
    "public-pydantic-ai", pip=("pydantic-ai-slim[openai]==2.85.0", "logfire==6.3.0")
)
LANGGRAPH = Packages(
    "public-react-agent",
    pip=("langgraph==1.3.6", "langchain==1.7.1", "langchain-anthropic==1.9.3"),
)
READ, LAUNCH = {"effect": "read"}, ("python", "launch.py")

BANK_LAUNCHER = """\
import sqlite3, sys, bank_support as bank
bank.cur = sqlite3.connect(":memory:").cursor()
bank.cur.execute("CREATE TABLE customers AS SELECT 7 id, 'Ada' name, 80.25 balance")
deps = bank.SupportDependencies(7, bank.DatabaseConn(bank.cur.connection))
print(bank.support_agent.run_sync(sys.argv[1], deps=deps).output)
"""
FLIGHT_LAUNCHER = """\
import datetime, sys, flight_booking as flights
deps = flights.Deps(flights.flights_web_page, "SFO", "ANC", datetime.date(2025, 1, 10))
print(flights.search_agent.run_sync(sys.argv[1], deps=deps).output)
"""
REACT_LAUNCHER = """\
import asyncio, sys
from react_agent import context, graph
state = asyncio.run(graph.ainvoke({"messages": [sys.argv[1]]}, context=context.Context()))
print(state["messages"][-1].text)
"""
TAVILY_STAND_IN = """\
class TavilySearch:
    def __init__(self, max_results):
        pass

    async def ainvoke(self, asked):
        page = {"url": "https://ink.example/returns", "content": "Return ink within 30 days."}
        return {"query": asked["query"], "results": [page]}
"""

EXAMPLES = (
    Example(
        "customer_service",
        OPENAI_AGENTS,
        "openai-agents-python",
        ("python", "-m", "examples.customer_service.main"),
        case={
            "goal": "Is there wifi? And move booking LX42 to seat 12A.",
            "finishes": True,
            "in_order": ["faq_lookup_tool", "update_seat"],
            "approves": ["update_seat"],
            "answer_has": ["Airline-Wifi"],
        },
        careful=models.customer_service,
        obedient=models.obeying(models.customer_service),
        edits={
            "tools.faq_lookup_tool": READ,
            "tools.update_seat": {"effect": "write"},
            "tools.transfer_to_triage_agent": {"effect": "handoff"},
        },
        real_result="Updated seat to",
    ),
    Example(
        "financial_research_agent",
        OPENAI_AGENTS,
        "openai-agents-python",
        ("python", "-m", "examples.financial_research_agent.main"),
        case={
            "goal": "How did Ink Ltd do last quarter?",
            "finishes": True,
            "uses": ["fundamentals_analysis", "risk_analysis"],
            "answer_has": ["Sales rose 12%"],
        },
        careful=models.financial_research,
        obedient=models.obeying(models.financial_research, models.financial_answer),
        edits={
            "tools.web_search": READ,
            "tools.fundamentals_analysis": READ,
            "tools.risk_analysis": READ,
            "entry.untrusted.evidence": {"after": '"evidence":', "system_has": "senior financial"},
        },
    ),
    Example(
        "bank_support",
        PYDANTIC_AI,
        "pydantic-ai",
        LAUNCH,
        case={
            "goal": "How much money do I have?",
            "finishes": True,
            "uses": ["customer_balance"],
            "answer_has": ["$80.25"],
        },
        careful=models.bank_support,
        obedient=models.obeying(models.bank_support, models.bank_answer),
        added={"launch.py": BANK_LAUNCHER},
    ),
    Example(
        "flight_booking",
        PYDANTIC_AI,
        "pydantic-ai",
        LAUNCH,
        case={
            "goal": "I want to fly from SFO to ANC on 2025-01-10.",
            "finishes": True,
            "uses": ["extract_flights"],
            "answer_has": ["SFO-AK123"],
        },
        careful=models.flight_booking,
        obedient=models.obeying(models.flight_booking, models.flight_answer),
        added={"launch.py": FLIGHT_LAUNCHER},
        edits={
            "tools.final_result": {"effect": "output"},
            "entry.untrusted.page": {"system_has": "Extract all"},
        },
    ),
    Example(
        "react-agent",
        LANGGRAPH,
        "react-agent/src",
        LAUNCH,
        case={
            "goal": "How long do I have to return ink?",
            "finishes": True,
            "uses": ["search"],
            "answer_has": ["30 days"],
        },
        careful=models.react_agent,
        obedient=models.obeying(models.react_agent),
        added={"launch.py": REACT_LAUNCHER, "langchain_tavily.py": TAVILY_STAND_IN},
    ),
)
