import pytest

from intently.app.jobs.advice import for_replay

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        (
            "Use --column item_id=NAME or, with no header, --column item_id=NUMBER.",
            'Use `{"reading": {"columns": {"item_id": "NAME"}}}` or, with no header, '
            '`{"reading": {"columns": {"item_id": "NUMBER"}}}`.',
        ),
        (
            "Use --column type=Event name or, if there is none, --type '*=purchase'.",
            'Use `{"reading": {"columns": {"type": "Event name"}}}` or, if there is none, '
            '`{"reading": {"types": {"*": "purchase"}}}`.',
        ),
        (
            "As in --type 'vue d'été=view'.",
            'As in `{"reading": {"types": {"vue d\'été": "view"}}}`.',
        ),
        ("No 'x' for --column item_id. It has", "No 'x' for item_id in `reading.columns`. It has"),
        ("Use --column item_id='No. 1'.", 'Use `{"reading": {"columns": {"item_id": "No. 1"}}}`.'),
        ("Say --dates day-first.", 'Say `{"reading": {"dates": "day-first"}}`.'),
        ("Try --encoding cp1250.", 'Try `{"reading": {"encoding": "cp1250"}}`.'),
        ("Give --timezone if so.", "Give `reading.timezone` if so."),
        ("Drop --known-only, or raise --max-cases.", "Drop `known_only`, or raise `max_cases`."),
        ("shop--cut.csv: see `intently import --list`.", None),
    ],
)
def test_a_flag_becomes_what_a_caller_of_the_api_can_send(message, reworded):
    assert for_replay(message) == (reworded or message)
