"""The docs name everything that the product offers."""

import re
from pathlib import Path

import pytest

from intently.app.application import create_app
from intently.app.jobs.replay_spec import ReplaySpec
from intently.cli.main import app
from intently.core.events import Event
from intently.core.query import Query
from intently.core.strategies import BASES
from intently.core.strategies.options import Options
from intently.settings import Settings, Training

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
