"""Sources behind a URL, served on 127.0.0.1 by the tests themselves."""

import base64
import gzip
import os
import shutil
import socket
import subprocess
import tempfile
import threading
from datetime import date, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tabmill.errors import TabmillError
from tabmill.read.source import Source

CSV, TABLE = b"a,b\n1,x\n2,y\n", {"a": [1, 2], "b": ["x", "y"]}
SECRET = "hunter2/%zz s3cret"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        login = "Basic " + base64.b64encode(f"reader:{SECRET}".encode()).decode()
        match self.path.partition("?")[0]:
            case "/t.csv" | "/":
                self.reply(CSV)
            case "/t.csv.gz":
                self.reply(gzip.compress(CSV))
            case "/private.csv" if self.headers["Authorization"] == login:
                self.reply(CSV)
            case "/page":
                self.reply(b"<p>Sign in", kind="text/html")
            case "/cut.csv":
                self.reply(CSV, missing=100)
            case "/silent.csv":
                self.rfile.read(1)  # Returns when the client gives up.
            case _:
                self.send_error(404)

    def reply(self, body, kind="text/csv", missing=0):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body) + missing))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def host():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("SECRET", SECRET)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def refusal(read_path, url, **options):
    with pytest.raises(TabmillError) as error:
        read_path(url, **options)
    message = str(error.value)
    assert "hunter2" not in message
    assert "s3cret" not in message
    return message


@pytest.mark.parametrize("path", ["/t.csv", "/t.csv.gz?version=2", "/"])
def test_a_url_reads_like_a_file(read_path, host, path):
    assert read_path(f"http://{host}{path}").columns == TABLE


@pytest.mark.parametrize(
    ("path", "message"),
    [("/absent.csv", "404"), ("/page", "a web page"), ("/cut.csv", "cut short")],
)
def test_a_failed_download_says_why(read_path, host, path, message):
    assert message in refusal(read_path, f"http://{host}{path}")


def test_a_silent_server_times_out(read_path, host):
    assert "timed out" in refusal(read_path, f"http://{host}/silent.csv", timeout=0.1)


def test_a_password_comes_from_the_environment_and_is_not_stored(read_path, host):
    result = read_path(f"http://reader:${{SECRET}}@{host}/private.csv")
    assert result.columns == TABLE
    assert "hunter2" not in result.frame.write_csv() + result.notes


@pytest.mark.parametrize(
    "url",
    [
        "http://{host}/absent.csv?token=${{SECRET}}",
        "http://{host}/${{SECRET}}.csv",
        "http://{host}/absent.csv?token=hunter2",
        "http://{host}/a b.csv?token=hunter2",
        "http://bob:${{SECRET}}@{host}/private.csv",
    ],
)
def test_no_message_holds_a_secret(read_path, monkeypatch, host, url):
    refusal(read_path, url.format(host=host))
    monkeypatch.setenv("URL", url.format(host=host).replace("${SECRET}", "hunter2 s3cret"))
    assert "${URL}" in refusal(read_path, "${URL}")


def test_an_unset_variable_is_named(read_path, host):
    assert "variable TABMILL_UNSET" in refusal(read_path, f"http://{host}/${{TABMILL_UNSET}}")


@pytest.mark.parametrize(
    "url", ["postgresql://reader:hunter2@db/x", "postgres://db?password=hunter2"]
)
def test_a_written_password_is_refused_without_repeating_it(url):
    with pytest.raises(TabmillError, match="holds a password") as error:
        Source.checked(path=url)
    assert "hunter2" not in str(error.value)


@pytest.fixture(scope="module")
def postgres():
    """The URL of a new server that asks for the password SECRET."""
    psycopg = pytest.importorskip("psycopg", reason="the postgres extra is not installed")
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if programs is None:
        pytest.skip("Debian's postgresql package is not installed")
    user = "postgres" if os.geteuid() == 0 else None  # The server refuses to run as root.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as home:  # pytest's folders are closed to other users.
        if user:
            shutil.chown(home, user)

        def run(program, *arguments):
            command = [programs.with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=home, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(home, "password").write_text(SECRET)
        Path(home, "password").chmod(0o644)
        run(
            "initdb",
            "-U",
            "reader",
            "--pwfile=password",
            "-A",
            "password",
            "-E",
            "UTF8",
            "--no-sync",
        )
        settings = f"-h 127.0.0.1 -p {port} -c unix_socket_directories= -c fsync=off"
        run("pg_ctl", "start", "--wait", "-l", "log", "-o", settings)
        try:
            address = f"127.0.0.1:{port}/postgres"
            with psycopg.connect(f"postgresql://reader@{address}", password=SECRET) as connection:
                connection.execute(
                    """CREATE TABLE "My sales" AS SELECT 1 AS n, 1.234::numeric AS kg,
                    '007' AS zip, true AS paid, date '2024-01-02' AS day, null::int AS nothing,
                    timestamptz '2024-01-02 12:30+02' AS moment"""
                )
            yield f"postgresql://reader:${{SECRET}}@{address}"
        finally:
            run("pg_ctl", "stop", "--wait", "-m", "immediate")


def test_postgres_gives_a_table_or_a_query(read_path, postgres):
    columns = read_path(postgres, table="public.My sales").columns
    values = [1, 1.234, "007", True, date(2024, 1, 2), None, datetime(2024, 1, 2, 10, 30)]
    assert [value for (value,) in columns.values()] == values
    query = """SELECT n FROM "My sales" WHERE zip LIKE '0%';"""
    assert read_path(postgres, query=query).columns == {"n": [1]}


def test_postgres_refusals_name_the_cause_and_no_secret(read_path, postgres, monkeypatch):
    assert "name a `table` or a `query`" in refusal(read_path, postgres)
    assert "absent" in refusal(read_path, postgres, table="absent")
    assert "read-only" in refusal(read_path, postgres, query='SELECT * FROM "My sales" FOR UPDATE')
    monkeypatch.setenv("SECRET", SECRET + "!")
    assert "password" in refusal(read_path, postgres, table="My sales")
