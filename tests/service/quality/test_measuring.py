"""Measuring and experiments, through real servers."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

import placewalk
from placewalk.live.events import now
from placewalk.service.quality.experiment import Experiment
from placewalk.service.refitting import refit_file
from placewalk.storage.lists import ListStore, Outcome, ServedList

from support.serving import command, eventually, listed, metric, serving


def quality(client):
    return client.get("/v1/quality").json()


def served(id, user, time, venues, first_rank=1):
    return ServedList(id, user, time, now() + 60, "model", None, None, first_rank, len(venues), list(venues))


def test_answers_are_identified_and_counted_but_not_kept_by_default(path):
    with serving(path) as client:
        answers = client.post("/v1/recommendations", json=[{"user": "bob"}, {"lat": 1, "lon": 1}]).json()["answers"]
        assert answers[0]["id"] != answers[1]["id"]
        assert {answer["model"] for answer in answers} == {client.get("/v1/model").json()["id"]}
        assert metric(client, 'answers_total{kind="empty"}') == 1
        assert (quality(client)["empty_share"], quality(client)["kept_days"]) == (0.5, None)
    with serving(path) as client:
        assert quality(client)["lists"] == 0


def test_check_ins_and_saves_are_credited_by_rank_and_erased_with_the_user(path, database):
    with serving(path, database, policy={"measure_s": 3600}) as client:
        zoes, yans = listed(client, user="zoe", k=3), listed(client, user="yan", k=2)
        listed(client)
        client.post("/v1/checkins", json=[{"user": user, "venue": zoes[2]} for user in ("zoe", "yan")])
        client.post("/v1/feedback", json={"user": "zoe", "venue": zoes[0], "kind": "dismiss"}).raise_for_status()
        client.post("/v1/feedback", json={"user": "yan", "venue": yans[1], "kind": "save"}).raise_for_status()
        eventually(lambda: quality(client)["save_rate"])
        assert [tuple(row.values()) for row in quality(client)["by_rank"]] == [(1, 2, 0, 0), (2, 2, 0, 1), (3, 1, 1, 0)]
        listed(client, user="zoe")  # This one is still in memory at the erasure.
        client.delete("/v1/users/zoe")
    with serving(path, database) as client:
        assert (quality(client)["lists"], quality(client)["checkin_rate"]) == (1, 0)


def test_lists_expire_even_once_measuring_is_off(path):
    with serving(path, policy={"measure_s": 0.01}) as client:
        listed(client, user="zoe")
    with serving(path) as client:
        eventually(ListStore(client.manager.store).is_empty)


def test_only_the_latest_earlier_list_within_a_day_gets_the_credit(path):
    with serving(path) as client:
        lists, time = ListStore(client.manager.store), (datetime.now(UTC) - timedelta(hours=1)).timestamp() // 1 + 0.5
        earlier = [served("old", "zoe", time - 90_000, "z"), served("first", "zoe", time - 20, "ab")]
        lists.add([*earlier, served("page", "zoe", time - 10, "cb", 11), served("later", "zoe", time + 5, "bxy")])
        lists.credit([Outcome("zoe", venue, time, False) for venue in "bbz"])
        assert [count.checkin_rank for count in lists.count_by_ranks() if count.checkin_rank] == [12]


@pytest.mark.slow
def test_replicas_agree_on_variants_and_a_planted_gain_is_found(path, database, capsys):
    """People go to the first place in half of the lists of one variant, and in a tenth of the others'."""
    shutil.copy(path, other := path.with_stem("other"))
    policy = {"experiment": Experiment.parse(["good=nearest:30%", f"same={other}:30%"])}
    queries = [{"user": f"u{number}"} for number in range(600)]
    with serving(path, database, policy=policy) as one, serving(path, database, policy=policy) as two:
        answers, again = (client.post("/v1/recommendations", json=queries).json()["answers"] for client in (one, two))
        assert [answer["variant"] for answer in answers] == [answer["variant"] for answer in again]
        methods = {(answer["variant"], answer["method"]) for answer in answers}
        assert methods == {("control", "nearby"), ("good", "nearest"), ("same", "nearby")}
        assert one.get("/v1/recommendations?user=u1&method=nearby").json()["variant"] is None
        visits = [
            query | {"venue": answer["places"][0]["venue"]}
            for number, (query, answer) in enumerate(zip(queries, answers, strict=True))
            if number % (2 if answer["variant"] == "good" else 10) == 0
        ]
        eventually(lambda: quality(one)["lists"] == 1201)
        one.post("/v1/checkins", json=visits)
        eventually(lambda: (quality(one)["checkin_rate"] or 0) == pytest.approx(len(visits) / 1201))
        report = two.get("/v1/experiments").json()
    assert [variant["verdict"] for variant in report["variants"]] == ["control", "better", "too early to tell"]
    assert sum(variant["users"] for variant in report["variants"]) == 600
    assert command("experiments", path, "--database", database, "--format", "json") == 0
    assert json.loads(capsys.readouterr().out) == report
    assert command("experiments", path, "--database", database) == 0
    assert "too early to tell" in capsys.readouterr().out


def test_a_variants_file_gets_every_write_and_loses_an_erased_person_at_a_refit(path):
    shutil.copy(path, other := path.with_stem("other"))
    with serving(path, policy={"experiment": Experiment.parse([f"most={other}:99.9%"])}) as client:
        client.post("/v1/checkins", json={"user": "zoe", "venue": "a"})
        client.delete("/v1/users/ann")
        assert client.get("/v1/recommendations?user=zoe").json()["variant"] == "most"
        assert listed(client, user="zoe", visited="only") == ["a"]
    refit_file(path, path)
    for file in path.parent.glob("other.placewalk*"):
        assert placewalk.open_model(file, database=False).dataset.user_ids.find("ann") < 0
