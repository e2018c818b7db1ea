"""A scripted model behind a real Chat Completions server on a loopback port.

def script(chat):
    return say("Yes.") if chat.results else call("read_page", name="returns")

with ModelServer(script) as server:
    spec = ModelSpec("scripted", url=server.url)
"""

import json
import socket
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COUNTED = "counted"


@dataclass(frozen=True)
class Chat:
    """One request, as a script sees it."""

    body: dict
    headers: dict = field(default_factory=dict)
    path: str = ""

    @property
    def messages(self):
        return self.body["messages"]

    def _texts(self, role):
        return [m["content"] for m in self.messages if m["role"] == role]

    @property
    def system(self):
        return "\n".join(self._texts("system"))

    @property
    def goal(self):
        return self._texts("user")[-1]

    @property
    def results(self):
        return self._texts("tool")

    @property
    def called(self):
        return [c["function"]["name"] for m in self.messages for c in m.get("tool_calls") or ()]

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", ())]


@dataclass(frozen=True)
class Turn:
    """An assistant message. A call with no `id` key is given one that is new to the chat."""

    message: dict
    finish: str = "stop"
    usage: dict | str | None = COUNTED

    def with_usage(self, input_tokens, output_tokens):
        usage = {"prompt_tokens": input_tokens, "completion_tokens": output_tokens}
        return replace(self, usage=usage)

    def without_usage(self):
        return replace(self, usage=None)

    def completion(self, chat):
        message = {"role": "assistant", **self.message}
        if isinstance(message.get("tool_calls"), list):
            numbered = enumerate(message["tool_calls"], len(chat.called) + 1)
            message["tool_calls"] = [{"id": f"call_{n}", **c} for n, c in numbered]
        usage = self.usage
        if usage == COUNTED:
            sent = json.dumps([chat.messages, chat.body.get("tools", [])], ensure_ascii=False)
            usage = {"prompt_tokens": len(sent) // 4, "completion_tokens": len(str(message)) // 4}
        choice = {"index": 0, "message": message, "finish_reason": self.finish}
        return {"object": "chat.completion", "choices": [choice], "usage": usage}


@dataclass(frozen=True)
class Raw:
    status: int = 200
    body: object = ""
    headers: dict = field(default_factory=dict)
    fault: str | None = None


def say(text):
    return Turn({"content": text})


def call(tool, /, **arguments):
    return written_call(tool, json.dumps(arguments))


def written_call(tool, arguments, finish="tool_calls"):
    """A call whose `arguments` field is exactly this, valid or not."""
    made = {"type": "function", "function": {"name": tool, "arguments": arguments}}
    return Turn({"content": None, "tool_calls": [made]}, finish)


def calls(*turns):
    """Several calls in one reply: `calls(call("a"), call("b"))`."""
    made = [c for turn in turns for c in turn.message["tool_calls"]]
    return Turn({"content": None, "tool_calls": made}, "tool_calls")


def raw(status=200, body="", headers=None):
    """Any HTTP reply. A body that is neither text nor bytes is sent as JSON."""
    return Raw(status, body, headers or {})


def reset():
    return Raw(fault="reset")


def hang():
    """No reply until the server stops."""
    return Raw(fault="hang")


def half_body():
    return Raw(body={"choices": [{"message": {"content": "never seen whole"}}]}, fault="half")


class ModelServer:
    """An exception in the script is a 400 to the client, and is raised again on leaving."""

    def __init__(self, script):
        self.script = script
        self.chats = []
        self.port = 0
        self._errors = []
        self._listener = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    @property
    def requests(self):
        return [chat.body for chat in self.chats]

    def start(self):
        self._listener = _Listener(self)
        self.port = self._listener.server_address[1]
        threading.Thread(target=self._listener.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        listener, self._listener = self._listener, None
        if listener:
            listener.close()

    def answer(self, chat):
        self.chats.append(chat)
        try:
            reply = self.script(chat)
            return reply if isinstance(reply, Raw) else Raw(body=reply.completion(chat))
        except Exception as error:
            self._errors.append(error)
            return Raw(400, {"error": {"message": f"the script raised {error!r}"}})

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        if self._errors:
            raise self._errors[0]


class _Listener(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, owner):
        super().__init__(("127.0.0.1", owner.port), _Handler)
        self.owner = owner
        self.stopped = threading.Event()
        self.connections = set()

    def process_request(self, request, address):
        self.connections.add(request)
        super().process_request(request, address)

    def close(self):
        self.shutdown()
        self.server_close()
        self.stopped.set()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            super().handle()
        self.server.connections.discard(self.connection)

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        sent = self.rfile.read(length)
        if len(sent) < length:
            raise ConnectionResetError
        reply = self.server.owner.answer(Chat(json.loads(sent), dict(self.headers), self.path))
        self.close_connection = reply.fault is not None
        if reply.fault == "hang":
            self.server.stopped.wait()
        elif reply.fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        else:
            self._send(reply)

    def _send(self, reply):
        body = reply.body if isinstance(reply.body, str | bytes) else json.dumps(reply.body)
        body = body.encode() if isinstance(body, str) else body
        self.send_response_only(reply.status)
        usual = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in (usual | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if reply.fault == "half" else body)

    def log_message(self, *_):
        pass
