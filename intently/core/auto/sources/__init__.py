"""Where candidates come from. To add a source, write its file and give it a line here."""

from intently.core.auto.sources import bpr_list, ease, fch, links, matching, sknn

SOURCES = [
    *links.SOURCES,
    sknn.SOURCE,
    *ease.SOURCES,
    fch.SOURCE,
    matching.SOURCE,
    bpr_list.SOURCE,
]
