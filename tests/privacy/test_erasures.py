import shutil
from contextlib import closing

import pytest

from intently.core.erasures import Erasures
from intently.core.errors import UserError
from intently.settings import Settings
from intently.storage.database import erasures as module


@pytest.fixture
def opened(tmp_path):
    all_ = []

    def open_(name="main"):
        all_.append(Erasures(Settings(data=tmp_path / name)))
        return all_[-1]

    yield open_
    for one in all_:
        one.close()


def test_another_reader_sees_an_erasure_at_once_and_the_file_holds_no_id(opened, tmp_path):
    reader, writer = opened(), opened()
    assert reader.erased_at("ada") == 0
    writer.erase({"ada": 10, "bo": 20})
    assert reader.times(["ada", "cy", "bo"]) == [10, 0, 20]
    writer.erase({"ada": 30, "bo": 5})
    assert reader.times(["ada", "bo"]) == [30, 20]
    assert len(reader.records()) == 3
    assert b"ada" not in (tmp_path / "main" / "erasures").read_bytes()


def test_a_torn_record_is_ignored_and_then_overwritten(opened, tmp_path):
    opened().erase({"ada": 10})
    with (tmp_path / "main" / "erasures").open("ab") as file:
        file.write(b"torn")
    opened().erase({"bo": 20})
    assert opened().times(["ada", "bo"]) == [10, 20]


@pytest.mark.parametrize("in_place", [False, True])
def test_a_copy_of_another_instances_files_is_followed(in_place, opened, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_RETRY_SECONDS", 0)
    main, follower = opened(), opened("follower")

    def copy(name):
        target = tmp_path / "follower" / name
        shutil.copyfile(tmp_path / "main" / name, target if in_place else tmp_path / "draft")
        if not in_place:
            (tmp_path / "draft").replace(target)

    main.erase({"ada": 10})
    copy("erasures")
    assert follower.erased_at("ada") == 0  # without the key, which comes second
    copy("pseudonyms.json")
    assert follower.erased_at("ada") == 10
    main.erase({"bo": 20})
    copy("erasures")
    assert follower.times(["ada", "bo"]) == [10, 20]
    (tmp_path / "follower" / "erasures").write_bytes(b"")
    assert follower.times(["ada", "bo"]) == [10, 20]


def test_a_lost_key_or_a_newer_format_is_an_error_and_brings_nobody_back(tmp_path):
    settings, file = Settings(data=tmp_path), tmp_path / "erasures"
    with closing(Erasures(settings)) as erasures:
        erasures.erase({"ada": 10})
    (tmp_path / "pseudonyms.json").unlink()
    with pytest.raises(UserError, match=r"another pseudonyms\.json"):
        Erasures(settings)
    file.write_bytes(file.read_bytes()[:8] + b"\x02" + file.read_bytes()[9:])
    with pytest.raises(UserError, match="has format 2"):
        Erasures(settings)
