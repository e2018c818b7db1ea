"""The services, whoever kills them, and whoever decides the conversations' requests."""

import asyncio
import json
import os
import random
import socket
from contextlib import AsyncExitStack
from functools import partial
from itertools import count

import aiohttp
from aiohttp import web
from workers.team import Process

from crossing.clients import LABEL, TOOLS, Client, Log, model
from tenure.app import settings
from tenure.app.agents import declarations
from tenure.app.auth import agent_keys
from tenure.runtime.live import approval_requests
from tenure.runtime.live.approval_requests import Decision
from tenure.store import approvals, links

AGENT = "shop"
PEOPLE = ("approves", "ignores", "approves", "declines", "approves")


class Service:
    """One port, and the process that has it now."""

    def __init__(self, folder, database):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self.url, self.is_up, self.answered = f"http://127.0.0.1:{self._port}", False, 0
        self._env = {name: os.environ.get(name, "") for name in ("PATH", "PYTHONPATH")}
        self._env["TENURE_DATABASE_URL"] = database
        self._logs = (folder / f"service-{self._port}-{n}" for n in count())
        self._process = None

    async def start(self, http):
        self._process = Process(next(self._logs), ["serve", "--port", self._port], self._env)
        while not self.is_up:
            await asyncio.sleep(0.1)
            if self._process.code is not None:
                raise RuntimeError(self._process.said)
            try:
                async with http.get(f"{self.url}/healthz") as response:
                    self.is_up = response.status == 200
            except aiohttp.ClientError:
                continue

    def kill(self):
        self.is_up = False
        if self._process:
            self._process.kill()


async def run(context, folder, *, conversations, kills, seed, hold=1, session=None):
    """The conversations' logs. They go on until the last kill, and then finish their turns.

    With a `session`, all of them wrongly send that one session header.
    """
    logs, chance = [Log(PEOPLE[n % len(PEOPLE)]) for n in range(conversations)], random.Random(seed)
    services, left = [Service(folder, context.store.url) for _ in range(2)], kills

    async def keep_killing(service):
        nonlocal left
        while left:
            due = service.answered + chance.randint(1, conversations * 3 // 4)
            while left and service.answered < due:
                await asyncio.sleep(0.02)
            await asyncio.sleep(chance.uniform(0, 0.1))
            if left:
                left -= 1
                service.kill()
                await service.start(http)

    def client(number, log):
        headers = {"Authorization": f"Bearer {key}", LABEL: str(number)}
        if session or number % 2:
            headers["X-Tenure-Session"] = session or f"session-{number}"
        return Client(log, http, services, headers, streams=number % 4 > 1, seed=chance.random())

    async with AsyncExitStack() as stack:
        provider = web.AppRunner(model(logs), access_log=None)
        await provider.setup()
        stack.push_async_callback(provider.cleanup)
        await web.TCPSite(provider, "127.0.0.1", 0, backlog=1024).start()
        key = await _declare(context, folder, provider.addresses[0][1], hold)
        unlimited = {"connector": aiohttp.TCPConnector(limit=0), "timeout": aiohttp.ClientTimeout()}
        http = await stack.enter_async_context(aiohttp.ClientSession(**unlimited))
        for service in services:
            stack.callback(service.kill)
        await asyncio.gather(*(service.start(http) for service in services))
        async with asyncio.TaskGroup() as group:
            deciding = group.create_task(_decide(context.store, logs, chance))
            for service in services:
                group.create_task(keep_killing(service))
            clients = [client(number, log) for number, log in enumerate(logs)]
            talks = [group.create_task(c.talk(lambda log: left or log.turns < 2)) for c in clients]
            await asyncio.wait(talks)
            deciding.cancel()
    return logs


async def _declare(context, folder, port, hold):
    declaration = {
        "name": AGENT,
        "entry": {"command": ["true"]},
        "model": {"name": "scripted", "url": f"http://127.0.0.1:{port}/v1"},
        "tools": TOOLS,
        "autonomy": "draft",
        "budget": {"steps": 100},
    }
    (folder / "agent.yaml").write_text(json.dumps(declaration))
    await declarations.declare(context, folder / "agent.yaml")
    settings.change(context, "agents.earned_autonomy", "false")
    settings.change(context, "gateway.hold_seconds", str(hold))
    return agent_keys.make(context, AGENT).key


async def _decide(store, logs, chance):
    """At random, so that some decisions come while a reply is held, and some in a later turn."""
    owners, known = {}, set()

    def pending(db, received):
        new = {links.key(AGENT, "call", id): log for id, log in received if id not in known}
        owners.update({link.run: new[key] for key, link in links.find(db, new).items()})
        known.update(id for id, _ in received)
        return [each for each in approvals.pending(db) if each.run in owners]

    def decide(db, requests):
        for request in requests:
            log = owners[request.run]
            if approval_requests.view(db, request).tool == "refund":
                log.decided += 1
                decision = Decision(log.person == "approves", "approver")
                approval_requests.decide(db, request.id, decision)
            else:
                others.add(request.id)

    others = set()
    while True:
        await asyncio.sleep(0.4)
        received = [(id, log) for log in logs for id, _ in log.received]
        found = await store.read(partial(pending, received=received))
        cared = (r for r in found if owners[r.run].person != "ignores" and r.id not in others)
        if chosen := [request for request in cared if chance.random() < 0.5]:
            await store.write(partial(decide, requests=chosen))
