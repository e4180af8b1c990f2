"""The proxy beside Headroom on real sessions: added latency, CPU time and input cost. Then the proxy's memory.

python -m benchmarks.proxy --headroom ENVIRONMENT [--sessions N] [--budget N]... [--only speed|memory]

ENVIRONMENT is a virtual environment with `headroom-ai[proxy]`. Everything runs in a network namespace that has only
loopback, so this needs Linux, and root or `unshare -rn`. Each request goes to every proxy in turn, and straight to
the server, whose own time is taken off. The server bills by the rules of OpenAI's automatic cache.
"""

import argparse
import http.client
import json
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.split import real_logs
from benchmarks.stream import SYSTEM, real_steps, steps_of
from ppe_eval import importers
from ppe_eval.cost import price
from ppe_eval.proxy import DEFAULT_BUDGET
from ppe_eval.trace.tokens import count_tokens
from tests.support.agents import only_loopback
from tests.support.fake_cache import FakeCache

MODEL = "gpt-5.5"
SIZES = {"20k": (15_000, 25_000), "100k": (90_000, 110_000)}
START_SECONDS = 120


class Provider(ThreadingHTTPServer):
    """Answers at once, with the usage that a provider would report, which Headroom reads to spare the cache."""

    request_queue_size = 64

    def __init__(self, bills=True):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.cache, self.usd, self.tokens, self.seconds = FakeCache() if bills else None, 0.0, 0, 0.0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def usage(self, data):
        if not self.cache:
            return None
        body = json.loads(data)
        texts = [text for message in body["messages"] for text in (message["content"], message.get("tool_calls"))]
        self.tokens = count_tokens("\n".join(str(text) for text in [*texts, body.get("tools")] if text))
        usage = self.cache.usage("openai-chat", body, self.tokens, 0)
        self.usd += price(MODEL, usage)
        cached = {"cached_tokens": usage.cache_read}
        return {"prompt_tokens": self.tokens, "completion_tokens": 1, "prompt_tokens_details": cached}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        data = self.rfile.read(int(self.headers["content-length"]))
        start = time.perf_counter()
        choice = {"index": 0, "message": {"role": "assistant", "content": "ok"}, "finish_reason": "stop"}
        reply = {"id": "1", "object": "chat.completion", "model": MODEL, "choices": [choice]}
        answer = json.dumps(reply | {"usage": self.server.usage(data)}).encode()
        self.server.seconds = time.perf_counter() - start
        self.wfile.write(
            b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s" % (len(answer), answer)
        )

    def log_message(self, *arguments):
        pass


@dataclass
class Route:
    """One way to the provider, and what each request took on it."""

    provider: Provider
    port: int
    pid: int | None = None
    seconds: list = field(default_factory=list)
    cpu_seconds: list = field(default_factory=list)

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)

    def cpu_time(self):
        return time.clock_gettime(~self.pid << 3 | 2) if self.pid else 0  # Linux's clock for all of a process's threads

    def megabytes(self):
        return int(Path(f"/proc/{self.pid}/status").read_text().partition("VmRSS:")[2].split()[0]) / 1024

    def time_request(self, connection, data):
        cpu, start = self.cpu_time(), time.perf_counter()
        send(connection, data)
        self.seconds.append(time.perf_counter() - start - self.provider.seconds)
        self.cpu_seconds.append(self.cpu_time() - cpu)


def send(connection, data):
    headers = {"content-type": "application/json", "authorization": "Bearer dummy"}
    connection.request("POST", "/v1/chat/completions", data, headers)
    response = connection.getresponse()
    assert response.status == 200 and response.read(), response.status


def requests(steps, opening="", every=1):
    messages = [{"role": "system", "content": SYSTEM}, *[{"role": "user", "content": opening}] * bool(opening)]
    for number, arrived in enumerate(steps, 1):
        messages += arrived
        if number % every == 0:
            yield json.dumps({"model": MODEL, "messages": messages}).encode()


@contextmanager
def running(command, provider, variables=()):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as home:
        environment = {"HOME": home, "PATH": "/usr/bin:/bin", **dict(variables)}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([*map(str, command), "--port", str(port)], env=environment, cwd=home, **quiet)
        try:
            deadline = time.monotonic() + START_SECONDS
            while not is_listening(port):
                assert process.poll() is None and time.monotonic() < deadline, f"{command[0]} did not start"
                time.sleep(0.05)
            yield Route(provider, port, process.pid)
        finally:
            process.kill()
            process.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def ours(budget, provider):
    return running(
        [sys.executable, "-m", "ppe_eval", "proxy", "--budget", budget, "--upstream", provider.root], provider
    )


def headroom(environment, provider):
    [tokenizers] = environment.glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers")
    variables = {f"HEADROOM_{name}": "off" for name in ("TELEMETRY", "BEACON", "UPDATE_CHECK")}
    variables |= {"HEADROOM_OFFLINE": "1", "DO_NOT_TRACK": "1", "TIKTOKEN_CACHE_DIR": str(tokenizers)}
    options = ["--openai-api-url", provider.root, "--anthropic-api-url", provider.root]
    options += ["--no-rate-limit", "--no-subscription-tracking"]
    return running([environment / "bin/headroom", "proxy", *options], provider, variables)


def speed_and_saving(arguments):
    traces = [trace for log in real_logs("held-out") for trace in importers.load(log) if not trace.is_subagent]
    traces, sizes = traces[:: max(len(traces) // arguments.sessions, 1)][: arguments.sessions], []
    with ExitStack() as stack:
        direct = Route(provider := Provider(), provider.server_port)
        routes = {f"ppe-eval at {budget // 1000}k": ours(budget, Provider()) for budget in arguments.budget}
        routes |= {"Headroom": headroom(arguments.headroom.resolve(), Provider())} if arguments.headroom else {}
        routes = {name: stack.enter_context(route) for name, route in routes.items()}
        for trace in traces:
            connections = [(route, route.connect()) for route in (direct, *routes.values())]
            for data in requests(steps_of([trace])):
                for route, connection in connections:
                    route.time_request(connection, data)
                sizes.append(direct.provider.tokens)
        picked = {
            name: [n for n, size in enumerate(sizes) if low <= size <= high] for name, (low, high) in SIZES.items()
        }
        counts = ", ".join(f"{len(rows)} near {name}" for name, rows in picked.items())
        print(f"{len(traces)} sessions, {len(sizes)} requests ({counts}), ${direct.provider.usd:.2f} with no proxy\n")
        print("| Proxy | Added ms, 20k | 100k | CPU ms, 20k | 100k | Added ms, p99 of all | Input cost saved | MB |")
        print("|---|--:|--:|--:|--:|--:|--:|--:|")
        for name, route in routes.items():
            added = [through - straight for through, straight in zip(route.seconds, direct.seconds, strict=True)]
            times = [
                statistics.median(each[n] for n in rows)
                for each in (added, route.cpu_seconds)
                for rows in picked.values()
            ]
            cells = " | ".join(f"{seconds * 1000:.1f}" for seconds in [*times, statistics.quantiles(added, n=100)[-1]])
            print(
                f"| {name} | {cells} | {1 - route.provider.usd / direct.provider.usd:.1%} | {route.megabytes():.0f} |"
            )


def memory(budget):
    steps = list(real_steps(2000))
    with ours(budget, Provider(bills=False)) as route:
        print(
            "\nOne conversation, at every tenth step\n\n| Step | Request, MB | Proxy, MB | CPU ms |\n|--:|--:|--:|--:|"
        )
        connection = route.connect()
        for number, data in enumerate(requests(steps, every=10), 1):
            route.time_request(connection, data)
            if number in (10, 50, 100, 150, 200):
                cpu = statistics.median(route.cpu_seconds[-5:])
                print(f"| {number * 10:,} | {len(data) / 1e6:.1f} | {route.megabytes():.0f} | {cpu * 1000:.0f} |")
    with ours(budget, Provider(bills=False)) as route:
        for length in (200, 2000):
            route.time_request(route.connect(), next(requests(steps[:1])))
            route.time_request(route.connect(), next(requests(steps, f"Session {length}", length)))
            print(f"\nA {length:,}-step history, as after a restart: {route.cpu_seconds[-1]:.2f} s of CPU")

    def converse(number):
        connection, start = route.connect(), number * 7 % 1500
        for data in requests(steps[start : start + 200], f"Session {number}", every=20):
            send(connection, data)

    with ours(budget, Provider(bills=False)) as route, ThreadPoolExecutor(20) as pool:
        print("\n20 conversations at once, of 200 steps each\n\n| Conversations so far | Proxy, MB |\n|--:|--:|")
        for done in range(20, 101, 20):
            list(pool.map(converse, range(done - 20, done)))
            print(f"| {done} | {route.megabytes():.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--headroom", type=Path)
    parser.add_argument("--sessions", type=int, default=7, help="evenly spaced among the held-out logs")
    parser.add_argument("--budget", type=int, action="append")
    parser.add_argument("--only", choices=("speed", "memory"))
    arguments = parser.parse_args()
    arguments.budget = arguments.budget or [DEFAULT_BUDGET]
    with only_loopback():
        if arguments.only != "memory":
            speed_and_saving(arguments)
        if arguments.only != "speed":
            memory(arguments.budget[0])


if __name__ == "__main__":
    main()
