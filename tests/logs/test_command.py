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


def test_a_catalog_import_names_the_columns_that_it_used_and_lacks(tmp_path, write):
    items = write("SKU,Name,Unit Price\na,Mug,8\n", "items.csv")
    said = " ".join(intently("import", "--catalog", items, "--data", tmp_path).stdout.split())
    assert "title from 'Name'; price from 'Unit Price'." in said
    assert "no column for link, availability." in said
    assert "--encoding" not in said


def test_a_file_that_is_not_unicode_shows_a_word_as_it_was_read(tmp_path, write):
    log = write("timestamp,visitor_id,type,value\n1,v,search,łyżka\n", encoding="cp1250")
    items = write("item_id,title\na,Łyżka\n", "items.csv")
    files = log, "--catalog", items, "--data", tmp_path / "data"
    guessed = " ".join(intently("check", *files).stdout.split())
    assert "read as cp1252, which gives '³y¿ka'" in guessed
    assert "--encoding" in guessed
    named = " ".join(intently("import", *files, "--encoding", "windows-1250").stdout.split())
    assert "read as cp1250, which gives 'łyżka'" in named
    # The catalog is UTF-8, and is still read as that.
    assert named.count("not Unicode") == 1


def test_an_unknown_encoding_is_refused(tmp_path, write):
    done = intently("check", write("a"), "--encoding", "base64", "--data", tmp_path, status=2)
    assert "Check --encoding" in done.stderr
