import shlex

from tests.support.command import intently


def test_the_note_holds_the_command_that_writes_the_same_shop_again(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    done = intently("simulate", first, "--events", 500, "--seed", 3, "--end", "2024-06-01")
    assert "a simulated shop: 500 events, 25 visitors, 300 items" in done.stdout
    assert (first / "simulated-events.csv").read_text().splitlines()[-1].startswith("2024-05-")

    _, command, _, *flags = shlex.split((first / "SIMULATED.txt").read_text().splitlines()[-1])
    intently(command, second, *flags, env={"POLARS_MAX_THREADS": "1"})
    for path in first.iterdir():
        assert (second / path.name).read_bytes() == path.read_bytes()
