import pytest

from intently.core.errors import UserError
from intently.settings import load_settings

pytestmark = pytest.mark.quick


def test_the_variables_of_kubernetes_services_are_no_settings(tmp_path, monkeypatch):
    for service in ("INTENTLY", "INTENTLY_REDIS", "INTENTLY_API"):
        for name, value in {
            "SERVICE_HOST": "10.0.0.9",
            "SERVICE_PORT": "80",
            "SERVICE_PORT_HTTP": "80",
            "PORT": "tcp://10.0.0.9:80",
            "PORT_80_TCP": "tcp://10.0.0.9:80",
            "PORT_80_TCP_ADDR": "10.0.0.9",
        }.items():
            monkeypatch.setenv(f"{service}_{name}", value)
    monkeypatch.setenv("INTENTLY_TRAINING__SEED", "7")
    (tmp_path / "intently.toml").write_text("[training]\nfactors = 3")
    settings = load_settings(data=tmp_path)
    assert (settings.port, settings.training.seed, settings.training.factors) == (8000, 7, 3)
    monkeypatch.setenv("INTENTLY_REDIS_PORT", "6379")
    with pytest.raises(UserError, match="INTENTLY_REDIS_PORT is not a setting"):
        load_settings(data=tmp_path)


@pytest.mark.parametrize(
    "given", [{"database_url": "mysql://shop:hidden@db/shop"}, {"storage_url": "gs://bucket"}]
)
def test_a_url_of_another_kind_is_refused_and_not_repeated(tmp_path, given):
    with pytest.raises(UserError, match=f"{next(iter(given))}: it is like") as refusal:
        load_settings(data=tmp_path, **given)
    assert "hidden" not in str(refusal.value)
