"""The proxy does no harm when something around it goes wrong, and guards its own door."""

import gzip
import http.client
import json
import socket
import sys
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ppe_eval import Engine
from ppe_eval.proxy.replies import zstd
from ppe_eval.proxy.upstream import hosted
from tests.proxy.client import BUDGET, FORMATS, PATHS, Client, post, proxy_process, reading
from tests.support.fake_server import KEY, Fail

FIRST_EVENT = b'data: {"type": "message_start", "message": {"usage": {"input_tokens": 9, "output_tokens": 1}}}\n\n'


@pytest.fixture
def raw_server():
    """Start a server that answers with an event stream, whose chunks `stream(write)` writes. It is never ended."""
    servers = []

    def start(stream):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                self.rfile.read(int(self.headers["content-length"]))
                self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n")
                self.wfile.write(b"transfer-encoding: chunked\r\n\r\n")
                stream(lambda data: self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data)), self.connection)

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        server.root = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize("status", [401, 429, 500, 529])
def test_an_upstream_error_reaches_the_client_as_it_is(status, provider, start_proxy):
    proxy = start_proxy(provider)
    client = Client(proxy.url).run(20)
    provider.script = lambda seen: Fail(status, body="try later", headers={"retry-after": "7", "request-id": "r1"})
    asked = len(provider.received)
    response = client.send()
    assert (response.status, response.read(), len(provider.received)) == (status, b"try later", asked + 1)
    assert (response.headers["retry-after"], response.headers["request-id"]) == ("7", "r1")

    provider.script = reading
    client.run()
    assert provider.received[-1][2] == provider.received[-2][2] != client.sent


def test_an_upstream_that_hangs_up_is_named_without_the_key(streaming_server, start_proxy):
    proxy = start_proxy(server := streaming_server(lambda seen: Fail(0)))
    response = post(proxy.url, f"/v1/messages?key={KEY}", json.dumps(Client(proxy.url).body()))
    text = response.read().decode()
    assert response.status == 502 and server.root in text and KEY not in text + str(proxy.notices)


def test_a_redirect_is_not_followed(provider, streaming_server, start_proxy):
    moved = streaming_server(lambda seen: Fail(307, headers={"location": f"{provider.root}/v1/messages"}))
    assert Client(start_proxy(moved).url).send().status == 307
    assert provider.received == []


@pytest.mark.parametrize("format", FORMATS)
def test_a_refused_rewrite_is_replaced_by_the_original_and_not_tried_again(format, provider, start_proxy, tmp_path):
    proxy = start_proxy(provider, folder=tmp_path / "state")
    client, refusals = Client(proxy.url, format), []

    def picky(seen):
        if provider.received[-1][2] == client.sent:
            return reading(seen)
        refusals.append(seen)
        return Fail(400, "unexpected")

    provider.script = picky
    client.run(25)
    client.url = start_proxy(provider, folder=tmp_path / "state").url
    client.run(2)
    assert len(refusals) == 1
    assert proxy.notices == ["the provider refused a rewritten request, so the whole history was sent"]


def test_the_original_goes_without_thinking_that_was_signed_for_a_rewrite(provider, start_proxy):
    client = Client(start_proxy(provider).url).run(25)
    provider.script = lambda seen: reading(seen) if seen.tokens > BUDGET else Fail(400, "unexpected")
    client.run(3)
    assert len(provider.seen[-1].body["messages"]) == len(client.history) - 2


def test_a_request_that_is_refused_either_way_does_not_end_the_rewriting(provider, start_proxy):
    client = Client(start_proxy(provider).url).run(25)
    provider.script = lambda seen: Fail(400, "max_tokens is too large")
    assert b"max_tokens is too large" in client.send().read()
    provider.script = reading
    client.run()
    assert provider.seen[-1].tokens <= BUDGET


def test_when_the_engine_fails_the_original_is_sent_and_it_is_not_asked_again(provider, start_proxy, monkeypatch):
    proxy, failures = start_proxy(provider), []
    client = Client(proxy.url, "openai-chat").run(20)
    monkeypatch.setattr(Engine, "prompt", lambda engine: failures.append(engine) or 1 / 0)
    client.run(3)
    assert provider.received[-1][2] == client.sent and len(failures) == 1
    assert "the engine failed (ZeroDivisionError" in proxy.notices[0] and proxy.calls[-2].fell_back


@pytest.mark.parametrize(
    "data", [b"", b"{", b"[]", b"\xff", b'{"messages": 3}', b'{"messages": [{}], "tools": 1}', b"[" * 10**5]
)
def test_a_body_that_cannot_be_read_is_left_to_the_provider(data, raw_server, start_proxy):
    server = raw_server(lambda write, _: (write(b"judged"), write(b"")))
    assert post(start_proxy(server).url, "/v1/messages", data).read() == b"judged"


@pytest.mark.parametrize(("encoding", "pack"), [("gzip", gzip.compress), ("zstd", zstd.compress)])
def test_a_compressed_request_is_read(encoding, pack, provider, start_proxy):
    client = Client(start_proxy(provider).url).run(25)
    data = pack(json.dumps(client.body()).encode())
    assert post(client.url, "/v1/messages", data, {"content-encoding": encoding}).status == 200
    assert provider.seen[-1].tokens <= BUDGET and "content-encoding" not in provider.received[-1][1]


@pytest.mark.parametrize("format", FORMATS)
def test_a_stream_passes_unchanged_and_its_usage_is_read(format, provider, streaming_server, start_proxy):
    proxy = start_proxy(provider)
    streamed = Client(proxy.url, format).send(stream=True).read()
    whole = Client(proxy.url, format).run()
    direct = streaming_server(reading)
    direct.reports_cache = True
    assert streamed == Client(direct.root, format).send(stream=True).read()
    assert proxy.calls[0].usage.prompt == provider.seen[0].tokens and proxy.calls[0].usage.output > 5
    assert proxy.calls[0].reply.calls[0].arguments["path"] in json.dumps(whole.history)


def test_a_stream_cut_short_is_cut_short_for_the_client(raw_server, start_proxy):
    proxy = start_proxy(raw_server(lambda write, _: write(FIRST_EVENT)))
    with pytest.raises(http.client.IncompleteRead) as cut:
        Client(proxy.url).send(stream=True).read()
    assert cut.value.partial == FIRST_EVENT
    assert proxy.calls[0].usage is None


def test_events_come_as_they_are_written_and_hanging_up_ends_the_call(raw_server, start_proxy):
    ended = threading.Event()

    def stream(write, connection):
        write(FIRST_EVENT)
        with suppress(ConnectionError):
            connection.recv(1)
        ended.set()

    with closing(Client(start_proxy(raw_server(stream)).url).send(stream=True)) as response:
        assert response.read(len(FIRST_EVENT)) == FIRST_EVENT and not ended.is_set()
    assert ended.wait(30)


def test_a_slow_reader_holds_back_its_own_stream_only(raw_server, start_proxy):
    piece, pieces, finished = b": padding\n" * 100_000, 100, threading.Semaphore(0)

    def stream(write, _):
        for _ in range(pieces):
            write(piece)
        write(b"")
        finished.release()

    client = Client(start_proxy(raw_server(stream)).url)
    slow = client.send(stream=True)
    assert len(client.send(stream=True).read()) == len(piece) * pieces
    assert finished.acquire(timeout=30) and not finished.acquire(blocking=False)
    assert len(slow.read()) == len(piece) * pieces


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
def test_a_full_disk_is_reported_and_changes_no_request(provider, tmp_path):
    import resource

    with proxy_process(provider.root, "--record", tmp_path / "traces") as process:
        client = Client(process.url).run(5)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, 0))
        client.run(25)
        process.terminate()
        said = process.stderr.read()
        assert process.wait() == 0
    assert max(seen.tokens for seen in provider.seen) <= BUDGET
    assert said.count("Requests go on") == 1 and "was not recorded" in said and "30 model calls" in said
    assert [path.name for path in (tmp_path / "traces").iterdir()] == [".gitignore"]


@pytest.mark.parametrize("headers", [{"Host": "example.test"}, {"Origin": "http://example.test"}, {"Origin": "null"}])
def test_a_foreign_host_or_origin_is_refused(headers, provider, start_proxy):
    proxy = start_proxy(provider)
    assert post(proxy.url, "/v1/messages", json.dumps(Client(proxy.url).body()), headers).status == 403
    assert provider.received == []


def test_only_the_wrapped_agent_can_name_a_server(provider, streaming_server, start_proxy):
    other = streaming_server()
    path = f"/ppe-relay/guess/http/{other.root.removeprefix('http://')}/v1/messages"
    assert post(start_proxy(provider).url, path, b"{}").status == 404
    assert provider.received == other.received == []


def test_a_huge_body_is_refused_before_it_is_sent(provider, start_proxy):
    host, port = start_proxy(provider).url.removeprefix("http://").split(":")
    with socket.create_connection((host, int(port)), timeout=30) as connection:
        connection.sendall(
            f"POST /v1/messages HTTP/1.1\r\nHost: {host}:{port}\r\nContent-Length: {2**30}\r\n\r\n".encode()
        )
        assert connection.recv(1000).startswith(b"HTTP/1.1 413")


def test_a_malformed_request_is_refused_without_printing_its_key(provider):
    with proxy_process(provider.root) as process:
        with socket.create_connection(("127.0.0.1", int(process.url.rpartition(":")[2])), timeout=30) as connection:
            connection.sendall(f"POST /v1/messages HTTP/1.1\r\nx-api-key : {KEY}\r\n\r\n".encode())
            assert b" 400 " in connection.recv(1000)
        process.terminate()
        assert KEY not in process.stderr.read()


def test_a_websocket_is_sent_back_to_http(provider, start_proxy):
    headers = {"Upgrade": "websocket", "Connection": "Upgrade"}
    assert post(start_proxy(provider).url, "/v1/responses", None, headers, "GET").status == 426


def test_other_paths_and_the_clients_headers_pass(provider, start_proxy):
    response = post(start_proxy(provider).url, "/v1/models?after=a%2Fb", None, {"anthropic-beta": "a,b"}, "GET")
    path, headers, _ = provider.received[0]
    assert (response.status, path) == (404, "/v1/models?after=a%2Fb")
    assert (headers["anthropic-beta"], headers["x-api-key"], headers["user-agent"]) == ("a,b", KEY, None)


def test_with_no_upstream_a_key_goes_to_its_own_provider():
    assert (
        hosted("/v1/models", {"x-api-key": KEY})[0] == hosted(PATHS["anthropic"], {})[0] == "https://api.anthropic.com"
    )
    assert hosted("/v1/models", {"authorization": f"Bearer {KEY}"}) == ("https://api.openai.com", "/v1/models")
    assert hosted("/v1/responses", {"chatgpt-account-id": "a"})[1] == "/responses"


def test_a_hook_can_stop_a_call(provider, start_proxy):
    proxy = start_proxy(provider, before=lambda call: f"{call.sent_tokens} tokens is over the cap")
    response = Client(proxy.url).send()
    assert response.status == 400 and b"is over the cap" in response.read() and provider.received == []
