"""Times `tenure agent check --against-runs` on many imported runs. Usage: replay.py [RUNS]"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

_OLD = {
    "find_order": {"effect": "read"},
    "send_email": {"effect": "send", "destinations": ["to"]},
}
_RECORDS = [{"named_by": ["id"], "fields": {"email": ["send_email.to"]}}]
_NEW = {
    "find_order": _OLD["find_order"] | {"vouches": _RECORDS},
    "send_email": _OLD["send_email"] | {"standing": {}},
}


def conversation(number: int) -> str:
    """Four reads of 2 KB each, and a mail that only the new declaration lets through."""
    order, buyer = f"A{number}", f"buyer{number}@ink.example"
    record = json.dumps({"id": order, "email": buyer, "note": "The ink has run dry. " * 95})
    calls = [("find_order", {"order": order}, record)] * 4
    calls.append(("send_email", {"to": buyer, "body": "New ink is on its way."}, "sent"))
    messages: list[object] = [{"role": "user", "content": f"Help with order {order}."}]
    for id, (tool, arguments, result) in enumerate(calls):
        made = {"id": str(id), "function": {"name": tool, "arguments": json.dumps(arguments)}}
        messages.append({"role": "assistant", "tool_calls": [made]})
        messages.append({"role": "tool", "tool_call_id": str(id), "content": result})
    return json.dumps({"messages": messages})


def tenure(folder: Path, *arguments: str) -> tuple[str, float, float]:
    """What it printed, its seconds of CPU, and its most memory in MB."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("TENURE_")}
    env["TENURE_HOME"] = str(folder / "home")
    command = [sys.executable, "-m", "tenure", *arguments]
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout
        said = child.stdout.read()
        _, status, used = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"tenure {' '.join(arguments)} failed")
    return said, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def main(count: int) -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        for file, tools in ("old.yaml", _OLD), ("new.yaml", _NEW):
            declared = {"name": "support", "entry": {"command": ["true"]}, "tools": tools}
            (folder / file).write_text(json.dumps(declared))
        tenure(folder, "agent", "declare", "old.yaml")
        for start in range(0, count, 1000):
            lines = map(conversation, range(start, min(count, start + 1000)))
            (folder / "runs.jsonl").write_text("\n".join(lines))
            tenure(folder, "runs", "import", "support", "runs.jsonl")
        check = "--json", "agent", "check", "support", "--file", "new.yaml", "--against-runs"
        said, seconds, memory = tenure(folder, *check)
    found = json.loads(said)
    print(f"{found['runs']:,} runs, {found['calls']:,} calls, {len(found['moved']):,} moves")
    print(f"{seconds:.1f} s of CPU, {memory:.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
