from tests.support.command import intently


def test_import_list_and_undo(tmp_path, write):
    data = "--data", tmp_path / "data"
    log = write("timestamp,visitor_id,type,item_id,shop\n1,v,view,a,x\n", "[red].csv")
    done = intently("import", log, "--catalog", write("item_id\na\n", "items.csv"), *data)
    assert "1 row, 1 new event (import 1)" in done.stdout
    assert "1 item, 1 changed" in done.stdout
    assert "not event fields: 'shop'" in done.stderr
    assert "[red].csv" in intently("import", "--list", *data).stdout
    assert "1 event removed, 0 left" in intently("import", "--undo", 1, *data).stdout


def test_import_does_one_thing_at_a_time(tmp_path):
    done = intently("import", "--list", "--undo", 1, "--data", tmp_path, status=2)
    assert "Give one of" in done.stderr
