"""A replay's result, for the terminal."""

import json
import sys

from rich import box
from rich.table import Table as RichTable

from intently.cli.terminal import messages, results
from intently.offline.replay.report.tables import (
    Table,
    curve_tables,
    result_tables,
    statistics_tables,
)
from intently.offline.replay.report.verdicts import headline, size_warning, verdict_sentences
from intently.offline.replay.result import Result


def print_result(result: Result) -> None:
    if result.too_small:
        results.print(headline(result), style="bold")
        results.print(size_warning(result), end="\n\n")
    for table in statistics_tables(result) + (curve_tables(result) or result_tables(result)):
        _print_table(table)
    if result.suggested_options and not result.too_small:
        results.print("Options that this log suggests for fch and fch*", style="bold")
        results.print(json.dumps({"options": result.suggested_options}), end="\n\n")
    for sentence in verdict_sentences(result):
        results.print(sentence)
    for note in result.notes:
        messages.print(f"Note: {note}")


def _print_table(table: Table) -> None:
    drawn = RichTable(box=box.HORIZONTALS, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for place, name in enumerate(table.header):
        drawn.add_column(name, justify="right" if place else "left")
    for section in table.sections:
        for row in section:
            drawn.add_row(*row)
        drawn.add_section()
    # Left to fit the terminal, rich would cut figures short.
    drawn.width = results.measure(drawn, options=results.options.update_width(sys.maxsize)).maximum
    results.print(table.title, style="bold")
    results.print(drawn)
    if table.caption:
        results.print(table.caption)
    results.print()
