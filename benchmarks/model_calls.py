"""Model calls per CPU second, against Inspect AI and the bare SDK: one-message requests to one loopback stub.

python -m benchmarks.model_calls [--calls 1000] [--rounds 3]
"""

import json
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.connection import Connection

import click

from tests.support.fake_server import KEY, FakeServer

CONCURRENCY = 16
Contender = Callable[[str, list[str]], int]  # asks each question at a URL, and counts the right answers


def serve(pipe: Connection) -> None:
    """In a process of its own, so that its CPU time is nobody's."""
    with FakeServer(lambda seen: "ok") as server:
        pipe.send(server.url())
        pipe.recv()


def ppe_eval(url: str, questions: list[str]) -> int:
    """With every default on: redaction, the response cache, the spend cap, and a check on each reply."""
    from ppe_eval import Engine, models
    from ppe_eval.checks import Check, Submission

    check = Check(contains="ok")
    with models.Account(models.Limits(concurrency=CONCURRENCY)) as account:
        client = models.connect("openai-chat/stub", url, account)

        def ask(question: str) -> bool:
            engine = Engine("full")
            engine.add({"role": "user", "content": question})
            reply = client.complete(engine.prompt(), 64)
            return not reply.cached and check.passes(Submission(reply.event.text))

        return sum(future.result() for future in [account.submit(ask, question) for question in questions])


def inspect_eval(url: str, questions: list[str]) -> int:
    """A task of one sample a question, which is how Inspect runs an evaluation. Its settings are the defaults."""
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import includes

    task = Task([Sample(question, target="ok") for question in questions], scorer=includes())
    [log] = eval(task, "openai-api/stub/stub", url, display="none", max_connections=CONCURRENCY)
    assert log.results, log.error
    return round(log.results.scores[0].metrics["accuracy"].value * len(questions))


def inspect_generate(url: str, questions: list[str]) -> int:
    """Only its model client, with no task, scorer or log."""
    import asyncio

    from inspect_ai.model import GenerateConfig, get_model

    async def ask_all() -> int:
        config = GenerateConfig(max_connections=CONCURRENCY)
        async with get_model("openai-api/stub/stub", base_url=url, config=config, memoize=False) as model:
            outputs = await asyncio.gather(*map(model.generate, questions))
        return sum(output.completion == "ok" for output in outputs)

    return asyncio.run(ask_all())


def bare_sdk(url: str, questions: list[str]) -> int:
    from openai import OpenAI

    with OpenAI(base_url=url, api_key=KEY) as client:
        create = client.chat.completions.create
        replies = [create(model="stub", messages=[{"role": "user", "content": question}]) for question in questions]
    return sum(reply.choices[0].message.content == "ok" for reply in replies)


def rate(contender: Contender, url: str, calls: int) -> float:
    """Calls per CPU second, after a few that pay for imports. Run it in a fresh process, with a heap of its own."""
    with tempfile.TemporaryDirectory() as home:
        folders = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "INSPECT_LOG_DIR"), home)
        os.environ.update(folders, OPENAI_API_KEY=KEY, STUB_API_KEY=KEY)
        contender(url, [f"Warm up {number}." for number in range(5)])
        start = time.process_time()
        right = contender(url, [f"Say ok, {number}." for number in range(calls)])
        seconds = time.process_time() - start
    assert right == calls, f"{contender.__name__} got {right} of {calls}"
    return calls / seconds


@click.command(help=__doc__)
@click.option("--calls", default=1000)
@click.option("--rounds", default=3)
def main(calls: int, rounds: int) -> None:
    contenders = (ppe_eval, inspect_eval, inspect_generate, bare_sdk)
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=serve, args=(theirs,), daemon=True).start()
    url = ours.recv()
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rates = [[pool.submit(rate, one, url, calls).result() for one in contenders] for _ in range(rounds)]
    medians = {
        one.__name__: statistics.median(column)
        for one, column in zip(contenders, zip(*rates, strict=True), strict=True)
    }
    summary = {
        "calls_per_cpu_second": {name: round(value) for name, value in medians.items()},
        "ppe_eval_as_a_multiple_of": {name: round(medians["ppe_eval"] / value, 1) for name, value in medians.items()},
    }
    click.echo(json.dumps(summary, indent=2))


if __name__ == "__main__":
    main()
