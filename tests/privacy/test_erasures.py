import shutil
import socket

import pytest

from intently.clock import now
from intently.core.emails import customer_id
from intently.core.errors import UserError
from intently.offline import person
from intently.offline.archive.archive import Archive
from intently.offline.ingest.importing import import_files
from intently.storage.database.erasures import erase, read_erasures
from intently.storage.errors import StorageUnavailable
from tests.support.storage import storage_at
from tests.support.traces import all_traces

EMAIL = "ada@shop.test"


def import_ada(storage, tmp_path):
    """Her customer id is her address's hash, and she also browsed before she logged in."""
    rows = [f"1,laptop,{customer_id(EMAIL)},view,a", "2,laptop,,view,b", "3,bo,,view,c"]
    (log := tmp_path / "log.csv").write_text(
        "\n".join(["timestamp,visitor_id,user_id,type,item_id", *rows])
    )
    import_files(storage, [log], None)


def test_another_process_reads_an_erasure_at_once_and_its_record_holds_no_id(storage, storage_env):
    with storage_at(storage.settings.data, storage_env) as other:
        assert read_erasures(other).erased_at("ada-7") == 0
        erase(storage, {"ada-7": 10, "bo": 20})
        assert read_erasures(other).times(["ada-7", "cy", "bo"]) == [10, 0, 20]
        erase(storage, {"ada-7": 30, "bo": 5})
        assert read_erasures(other).times(["ada-7", "bo"]) == [30, 20]
        assert read_erasures(other).version == 3
    assert all_traces(storage, "ada-7") == []


def test_an_erasure_with_the_objects_down_hides_the_person(tmp_path, cluster_env, monkeypatch):
    with storage_at(tmp_path / "worker", cluster_env) as storage:
        import_ada(storage, tmp_path)
        before = now()
        with monkeypatch.context() as patch, socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))  # it does not listen, so connections are refused
            patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
            cut_off = storage_at(tmp_path / "api", cluster_env)
            with cut_off, pytest.raises(StorageUnavailable, match="S3 cannot be reached"):
                person.erase(cut_off, EMAIL)
        assert min(read_erasures(storage).times([EMAIL, customer_id(EMAIL)])) >= before
        assert Archive(storage).scan().collect()["item_id"].to_list() == ["c"]


def test_an_erasure_that_could_not_read_the_archive_is_completed_by_the_next(storage, tmp_path):
    import_ada(storage, tmp_path)
    (part,) = storage.objects.keys("archive")
    shutil.copy(storage.objects.local(part), tmp_path / "kept")
    storage.objects.delete([part])
    with pytest.raises(UserError, match="missing or damaged"):
        person.erase(storage, EMAIL)
    assert read_erasures(storage).erased_at(customer_id(EMAIL))
    storage.objects.put(part, tmp_path / "kept")
    person.erase(storage, EMAIL)
    assert list(map(bool, read_erasures(storage).times(["laptop", "bo"]))) == [True, False]
