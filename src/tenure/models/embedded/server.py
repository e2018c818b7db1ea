"""The child process that fetches the weights and serves them with llama.cpp.

It writes one line for its parent, and lives until its standard input closes. So it ends with the
parent, however that ends.
"""

import os
import secrets
import signal
import sys
import threading
from pathlib import Path
from typing import Any

import msgspec

from tenure.core.errors import BadInput, TenureError
from tenure.models.embedded.engine import Failed, Launch, Listening

# Beyond this, memory is the limit, and further threads only wait for each other.
_MOST_THREADS = 8
_PROMPT_CACHE_MIB = 1024


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    to_parent = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)
    watcher = threading.Thread(target=_end_with_parent)
    watcher.start()
    started: Listening | Failed
    try:
        key = secrets.token_urlsafe(32)
        server = _serve(msgspec.json.decode(sys.argv[1], type=Launch), key)
        started = Listening(server.listening_address, key)
    except TenureError as error:
        started = Failed(str(error), error.next, bad_input=isinstance(error, BadInput))
    except Exception as error:
        started = Failed(f"The embedded model could not start: {error}")
    to_parent.write(msgspec.json.encode(started) + b"\n")
    watcher.join()


def _end_with_parent() -> None:
    sys.stdin.buffer.read()
    os._exit(0)


def _serve(launch: Launch, key: str) -> Any:
    import xllamacpp  # type: ignore[import-untyped]

    file = _file(launch.weights)
    params = xllamacpp.CommonParams()
    params.model.path = str(file)
    params.n_ctx = launch.context
    params.ctx_shift = False
    params.n_parallel = 1
    params.cache_ram_mib = _PROMPT_CACHE_MIB
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    params.warmup = False
    params.verbosity = 0
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [key]
    params.ui = False
    params.endpoint_slots = False
    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        raise BadInput(
            f"llama.cpp could not load {file}: it is not a whole GGUF model, or memory is short.",
            next="Fetch the file again, or name a smaller model",
        ) from error


def _file(weights: str) -> Path:
    if Path(weights).is_absolute():
        return Path(weights)
    from tenure.models.embedded.weights import fetch

    return fetch(weights)


def _threads() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, _MOST_THREADS)


if __name__ == "__main__":
    main()
