"""The docs name everything that the product offers."""

import re
from pathlib import Path

import pytest

from intently.app.api.application import create_app
from intently.app.engine.query import Query
from intently.app.events import Event
from intently.app.jobs.replay_spec import ReplaySpec
from intently.app.settings import Settings, Training
from intently.app.strategies import BASES
from intently.app.strategies.options import Options
from intently.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXT = "\n".join(page.read_text() for page in PAGES)


@pytest.mark.parametrize("model", [Settings, Training, Query, Event, Options, ReplaySpec])
def test_every_setting_and_field_is_documented(model):
    assert [name for name in model.model_fields if f"`{name}`" not in TEXT] == []


def test_every_route_command_and_strategy_is_documented():
    names = [*create_app(Settings()).openapi()["paths"], *(f"`{name}`" for name in BASES)]
    names += [f"intently {command.name}" for command in app.registered_commands]
    assert [name for name in names if name not in TEXT] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
