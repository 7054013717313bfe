"""Where candidates come from. To add a source, write its file and give it a line here."""

from intently.core.auto.sources import ease, embedding, links, sknn, text, variety

SOURCES = [
    *links.SOURCES,
    sknn.SOURCE,
    *ease.SOURCES,
    embedding.SOURCE,
    *text.SOURCES,
    variety.SOURCE,
]
