import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sql

from placewalk import InputError, load
from placewalk.data.loading import read

from support.tables import contents, saved, utc

VISIT = ("1234567890123456789", "007", utc(2024, 3, 14, 17, 5, 9), 40.7363, -73.9922, 1)


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    url = f"sqlite:///{tmp_path}/city.db" if request.param == "sqlite" else request.getfixturevalue("postgres_url")
    engine = sql.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sql.NullPool)
    with engine.begin() as connection:
        for statement in [
            'CREATE TABLE "Check-ins" (user_id BIGINT, place TEXT, visited_at TIMESTAMPTZ, lat NUMERIC, lon FLOAT)',
            f"INSERT INTO \"Check-ins\" VALUES ({VISIT[0]}, '007', '2024-03-14 18:05:09+01:00', 40.7363, -73.9922)",
            "CREATE TABLE pals (user_id BIGINT, friend_id BIGINT)",
            f"INSERT INTO pals VALUES ({VISIT[0]}, 5)",
            "CREATE VIEW venues AS SELECT '007' AS id, 'Bond' AS name, FALSE AS public",
        ]:
            connection.exec_driver_sql(statement)
    return url


def test_tables_are_found_by_their_names_or_named(url):
    dataset = load(url, f"{url}#pals", url)
    assert contents(dataset)[:2] == [[VISIT], [(VISIT[0], "5", None)]]
    assert dataset.tables().venues["venue", "name", "public"].rows() == [("007", "Bond", False)]
    assert contents(load(url, table="Check-ins"))[0] == [VISIT]
    with pytest.raises(InputError, match=r"no table 'pal'\. Did you mean 'pals'"):
        load(url, table="pal")


def test_a_query_is_sent_as_it_is(url):
    assert contents(load(url, query="SELECT * FROM \"Check-ins\" WHERE place LIKE '0%' AND place <> ':x'"))[0] == [
        VISIT
    ]
    with pytest.raises(InputError, match=r"nowhere.*Check the URL, and the table or query"):
        load(url, query="SELECT * FROM nowhere")


@pytest.mark.parametrize("statement", ['DROP TABLE "Check-ins"', 'DELETE FROM "Check-ins" RETURNING *'])
def test_reading_changes_nothing(url, statement):
    with pytest.raises(InputError):
        load(url, query=statement)
    assert contents(load(url))[0] == [VISIT]


def test_an_sqlite_file_with_mixed_types(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "city.sqlite")) as connection, connection:
        connection.execute("CREATE TABLE log (user, venue, lat, lon)")
        connection.execute("INSERT INTO log VALUES (1, 'v', 1, '2'), ('ana', 2.0, 1.5, 2)")
    assert [row[:2] for row in contents(load(path))[0]] == [("1", "v"), ("ana", "2")]


def test_a_missing_sqlite_file_is_not_created(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        load(f"sqlite:///{tmp_path}/absent.db")
    assert not list(tmp_path.iterdir())


def test_a_file_takes_no_query(tmp_path):
    with pytest.raises(InputError, match="not a database"):
        load(saved(tmp_path, "user,venue"), query="SELECT 1")


def test_the_password_is_never_shown(postgres_url):
    url = sql.make_url(postgres_url)
    password = url.password or "hunter2"
    address = url.set(password=password).render_as_string(hide_password=False)
    account = read(address, query="SELECT 'a' AS user, 'v' AS venue, 1 AS lat, 2 AS lon").account
    assert f":{password}@" not in repr(account)
    assert ":***@" in account.checkins.source
    for wrong in (f"{address}_absent", address.replace("postgresql", "postgresqlx"), address.replace("://", ":/")):
        with pytest.raises(InputError) as refusal:
            load(wrong)
        assert f":{password}@" not in str(refusal.value)
