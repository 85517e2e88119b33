"""The files in deploy/ name only metrics and options that exist."""

import json
import re
from pathlib import Path

import typer

from placewalk.cli.app import app
from placewalk.service.following.tables import FollowedTables

from support.app_tables import AppTables
from support.serving import serving

DEPLOY = Path(__file__).parents[2] / "deploy"


def test_the_alerts_use_metrics_that_the_service_gives(tmp_path):
    tables = AppTables(f"sqlite:///{tmp_path / 'app.db'}", tmp_path / "app.placewalk")
    tables.close()
    with serving(tables.model, policy={"follow": FollowedTables.parse(f"{tables.url}#checkins")}) as client:
        client.get("/healthz")
        given = set(re.findall(r"^placewalk_\w+", client.get("/metrics").text, re.MULTILINE))
    used = set(re.findall(r"placewalk_\w+", (DEPLOY / "alerts.yaml").read_text()))
    assert len(used) > 5
    assert used <= given


def test_the_containers_commands_parse():
    in_image = json.loads(re.findall(r"^CMD (.*)", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)[0])
    in_compose = re.findall(r"command: \[(.*)\]", (DEPLOY / "compose.yaml").read_text())[0].replace('"', "").split(", ")
    for name, *arguments in (in_image, in_compose):
        context = typer.main.get_command(app).commands[name].make_context(name, arguments)
        assert context.params["host"] == "0.0.0.0"
