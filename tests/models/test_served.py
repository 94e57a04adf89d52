"""A model behind an address, on servers of our own that misbehave."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dfest_cli import UserError, explain
from dfest_cli.errors import Outage
from dfest_cli.models import served

TOKEN = "s3cret-t0ken"
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["a", "b"])
JOB = ["explain", "--data", "t.csv", "--rows", "0-3", "--max-queries", 100, "--out", "out"]


def decide(table):
    return (table.a + table.b > 0).astype(int)


def as_mlflow(table):
    return 200, {}, {"predictions": decide(table).tolist()}


@pytest.fixture
def serve(monkeypatch):
    """Starts a server that answers each table with a status, headers and a body."""
    monkeypatch.setenv("DFEST_TOKEN", TOKEN)
    monkeypatch.setattr(served, "BACKOFF", 0)
    TABLE.to_csv("t.csv", index=False)
    servers = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            table = pd.DataFrame(**request["dataframe_split"])
            self.server.requests.append((self.path, self.headers["Authorization"], table))
            status, headers, body = self.server.answer(table)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        def log_message(self, *_):
            pass

    def start(answer=as_mlflow):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.handle_error = lambda *_: None  # A client that gave up has closed its end.
        server.answer, server.requests = answer, []
        server.address = f"http://127.0.0.1:{server.server_port}/invocations"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def run(server, table=TABLE, **settings):
    return explain(server.address, table[:4], data=table, max_queries=100, **settings)


def all_that_was_written(said):
    files = [path.read_bytes() for path in Path("out").rglob("*") if path.is_file()]
    return said.output.encode() + b"".join(files)


@pytest.mark.parametrize(
    "shaped",
    [
        lambda labels: {"predictions": labels},
        lambda labels: labels,
        lambda labels: {"predictions": [[label] for label in labels]},
        lambda labels: {"predictions": [{"approved": label} for label in labels]},
    ],
)
def test_the_shapes_of_an_answer(serve, flips_hold, shaped):
    flips_hold(run(serve(lambda t: (200, {}, shaped(decide(t).tolist())))), TABLE, decide)


def test_cells_arrive_to_the_last_digit(serve):
    table = TABLE.assign(big=2**60 + 1, gap=np.nan, text="Île", day=pd.Timestamp("2027-01-31"))
    run(server := serve(), table)
    sent = server.requests[0][2].iloc[0].tolist()
    assert sent == [*TABLE.iloc[0], 2**60 + 1, None, "Île", "2027-01-31T00:00:00"]


def test_the_token_is_sent_and_is_never_stored_or_printed(serve, dfest):
    def quotes_it(table):
        is_bad = (table.a == TABLE.a[2]).any()
        return (
            (400, {}, {"message": f"bad row from Bearer {TOKEN} to /?key=hidden"})
            if is_bad
            else as_mlflow(table)
        )

    server = serve(quotes_it)
    said = dfest(*JOB, "--model", f"{server.address}?key=hidden", "--jobs", 2, status=1)
    assert {token for _, token, _ in server.requests} == {f"Bearer {TOKEN}"}
    assert pd.read_csv("out/rows.csv").status[2] == "failed"
    written = all_that_was_written(said)
    assert b"bad row from" in written
    assert TOKEN.encode() not in written
    assert b"key=hidden" not in written


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_no_redirect_to_another_host_is_followed(serve, status):
    other = serve()
    with pytest.raises(UserError, match="follows no redirect to another host"):
        run(serve(lambda t: (status, {"Location": other.address}, "")))
    assert not other.requests


def test_a_redirect_within_the_host_is_followed(serve, flips_hold):
    def moved(table):
        is_old = server.requests[-1][0] == "/invocations"
        return (308, {"Location": "/v2"}, "") if is_old else as_mlflow(table)

    flips_hold(run(server := serve(moved)), TABLE, decide)
    with pytest.raises(UserError, match="again and again"):
        run(serve(lambda t: (307, {"Location": "/invocations"}, "")))


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_passing_fault_is_retried(serve, flips_hold, status):
    server = serve(lambda t: (status, {}, "") if len(server.requests) % 3 else as_mlflow(t))
    flips_hold(run(server), TABLE, decide)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_service_that_stays_busy_ends_the_run(serve, dfest, jobs):
    server = serve(lambda t: (429, {"Retry-After": "0"}, ""))
    said = dfest(*JOB, "--model", server.address, "--jobs", jobs, status=1)
    assert "status 429, also when asked again" in said.stderr
    assert len(server.requests) <= jobs * (1 + served.RETRIES)


def test_a_service_that_always_fails_is_not_retried_for_each_row(serve):
    server = serve(lambda t: (500, {}, "out of order"))
    assert {(each.status, each.reason[-12:]) for each in run(server)} == {
        ("failed", "out of order")
    }
    assert len(server.requests) == served.RETRIES + 7


def test_a_silent_service_is_given_up_on(serve, monkeypatch):
    monkeypatch.setattr(served, "SECONDS_TO_ANSWER", 0.05)
    release = threading.Event()
    server = serve(lambda t: release.wait(30) and as_mlflow(t))
    with pytest.raises(Outage, match=r"no answer in 0\.05 seconds"):
        run(server)
    release.set()


def test_stored_rows_outlast_a_service_that_has_gone(serve, dfest):
    server = serve()
    dfest(*JOB, "--model", server.address)
    records = Path("out/records.jsonl").read_bytes()
    server.shutdown()
    server.server_close()
    assert "could not be reached" in dfest(*JOB, "--model", server.address, status=1).stderr
    assert Path("out/records.jsonl").read_bytes() == records


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((401, {}, ""), "valid token in DFEST_TOKEN"),
        ((404, {}, ""), "ends in /invocations"),
        ((200, {}, "<html>Sign in</html>"), "list of `predictions`"),
        ((200, {}, {"outputs": [1]}), "list of `predictions`"),
    ],
)
def test_an_answer_that_no_row_could_mend_is_refused_at_once(serve, answer, message):
    with pytest.raises(UserError, match=message):
        run(server := serve(lambda t: answer))
    assert len(server.requests) == 1


def test_a_secret_that_cannot_be_sent_is_not_quoted(serve, dfest, monkeypatch):
    address = serve().address
    said = dfest(*JOB, "--model", address.replace("//", f"//me:{TOKEN}@"), status=2)
    monkeypatch.setenv("DFEST_TOKEN", f"{TOKEN}\nmore")
    said_too = dfest(*JOB, "--model", address, status=2)
    assert all(
        "DFEST_TOKEN" in each.stderr and TOKEN not in each.output for each in (said, said_too)
    )
