import pytest

from intently.core.errors import UserError
from intently.settings import load_settings
from intently.storage.database.keys import load_keys
from tests.support.storage import storage_at

pytestmark = pytest.mark.quick


def test_flags_outrank_variables_which_outrank_the_file(tmp_path, monkeypatch):
    toml = 'port = 1\nworkers = 1\nhost = "file"\n[training]\nfactors = 8\nseed = 1\n'
    (tmp_path / "intently.toml").write_text(toml, encoding="utf-8-sig")
    for name, value in {"DATA": tmp_path, "PORT": 2, "WORKERS": 2, "TRAINING__SEED": 2}.items():
        monkeypatch.setenv(f"INTENTLY_{name}", str(value))
    settings = load_settings(port=3, host=None)
    assert (settings.port, settings.workers, settings.host) == (3, 2, "file")
    assert (settings.training.factors, settings.training.seed) == (8, 2)


def test_the_default_address_is_loopback(tmp_path):
    assert load_settings(data=tmp_path).host == "127.0.0.1"


@pytest.mark.parametrize(
    ("toml", "named"),
    [("prot = 1", "prot"), ("[training]\nfactor = 1", "training.factor"), ("port =", "TOML")],
)
def test_a_wrong_setting_in_the_file_is_named(tmp_path, toml, named):
    (tmp_path / "intently.toml").write_text(toml)
    with pytest.raises(UserError, match=named):
        load_settings(data=tmp_path)


def test_an_unknown_variable_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("INTENTLY_REDIS", "redis://localhost")
    with pytest.raises(UserError, match="INTENTLY_REDIS is not a setting"):
        load_settings(data=tmp_path)


def test_one_key_cannot_be_both_secret_and_public(tmp_path):
    with pytest.raises(UserError, match="differ"):
        load_keys(storage_at(data=tmp_path, secret_key="same", public_key="same"))
