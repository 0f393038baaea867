"""Serves made-up orders on every core. The first line on stdin starts it, and each later one asks for the count."""

import mmap
import os
import signal
import sys
import time
from typing import NoReturn

ORDER_BYTES = 128
LAYERS = 12
# Each worker's counter has a cache line of its own.
COUNTER_SPACING = 16


def digest(order: list[int], state: int) -> int:
    for value in order:
        state = (state ^ value) * 0x01000193 & 0xFFFFFFFF
    return state


def handle(state: int) -> int:
    return digest([(state + i) & 0xFF for i in range(ORDER_BYTES)], state)


def route(layers: int, state: int) -> int:
    return handle(state) if layers == 0 else route(layers - 1, state) + layers


def serve(served: memoryview, counter: int) -> NoReturn:
    state = 1
    while True:
        state = route(LAYERS, state)
        served[counter] += 1


def main() -> None:
    cores = len(os.sched_getaffinity(0))
    served = memoryview(mmap.mmap(-1, cores * COUNTER_SPACING * 8)).cast("q")
    print("ready", flush=True)
    sys.stdin.readline()
    workers: list[int] = []
    for core in range(cores):  # Processes, since threads would share the GIL.
        if (pid := os.fork()) == 0:
            serve(served, core * COUNTER_SPACING)
        workers.append(pid)
    for _ in sys.stdin:
        print(f"served {sum(served[::COUNTER_SPACING])} at {time.monotonic_ns()} ns", flush=True)
    for pid in workers:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


main()
