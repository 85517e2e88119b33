"""PostgreSQL as people really run it."""

import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

import psycopg
import pytest
import sqlalchemy as sa

from placewalk.live.events import Event
from placewalk.storage.store import EventStore

from support.serving import eventually


def write_together(url):
    """Has four replicas write batches at once, none of which may fail. Returns how many events the log then has."""

    def write(user):
        with closing(EventStore(url)) as store:
            last = 0
            for number in range(12):
                events = [Event("check_in", 1.0, user, "a", id=f"{number}.{part}") for part in range(3)]
                last = store.append(events, last)[0].last

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcd"))
    with closing(EventStore(url)) as store:
        store.vacuum()
        return len(store.read(0).writes)


@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
def test_a_stricter_default_isolation_fails_no_write(postgres_url, level):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {connection.info.dbname} SET default_transaction_isolation = '{level}'")
    assert write_together(postgres_url) == 4 * 12 * 3


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@pytest.fixture
def pooled_url(postgres_url, tmp_path):
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("PgBouncer is not installed")
    url = sa.make_url(postgres_url)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    password = f"password={url.password}" if url.password else ""
    (tmp_path / "pgbouncer.ini").write_text(
        f"[databases]\n{url.database} = host={url.host} port={url.port or 5432} user={url.username} {password}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 2\n"
    )
    as_another_user = ["--user", "nobody"] if os.getuid() == 0 else []  # It refuses to run as root.
    with subprocess.Popen([program, "--quiet", *as_another_user, tmp_path / "pgbouncer.ini"]) as pooler:
        try:
            eventually(partial(is_listening, port))
            yield url.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)
        finally:
            pooler.kill()


@pytest.mark.slow
def test_writes_pass_through_pgbouncer_in_transaction_mode(pooled_url):
    assert write_together(pooled_url) == 4 * 12 * 3
