"""An OpenTelemetry collector on loopback."""

import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


@pytest.fixture
def collector(project, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.got.append(MessageToDict(ExportTraceServiceRequest.FromString(body)))
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got, server.status = [], 200
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def received(collector):
    scopes = (s for got in collector.got for r in got["resourceSpans"] for s in r["scopeSpans"])
    return [
        (
            one["name"],
            {pair["key"]: next(iter(pair["value"].values())) for pair in one["attributes"]},
        )
        for scope in scopes
        for one in sorted(scope["spans"], key=lambda one: one["startTimeUnixNano"])
    ]
