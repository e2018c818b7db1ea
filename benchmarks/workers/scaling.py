"""The whole command's time with one worker and with four. The workers are up beforehand."""

import os
import time

from workers.team import READS, team

CASES, K, TARGET = 100, 5, 3.5


def scaling(concurrency):
    print(f"{CASES} cases at k={K}, no plants, concurrency {concurrency} on each worker")
    seconds = {}
    with team(CASES) as ours:
        for number, added in ((1, 1), (4, 3)):
            ours.workers(added, concurrency)
            ours.model.chats.clear()
            began = time.monotonic()
            ours.start("eval", "run", "reader", "--k", K, "--no-plants", "--workers").result()
            seconds[number] = time.monotonic() - began
            requests = len(ours.model.chats)
            assert requests == CASES * K * (READS + 1), requests
            print(
                f"  {number} worker(s): {seconds[number]:.1f} s, {requests} requests, "
                f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"
            )
    ratio = seconds[1] / seconds[4]
    print(f"  four finish {ratio:.2f} times sooner (target: {TARGET})")
    return ratio >= TARGET
