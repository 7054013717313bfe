"""What the ranker knows. To add a group of features, write its file and give it a line here."""

from intently.core.auto.features import catalog, embedding, own, sale, text, trends, visit

# These follow the group `source_scores`, which is made from the list of sources.
GROUPS = [
    own.GROUP,
    trends.GROUP,
    catalog.GROUP,
    text.GROUP,
    embedding.GROUP,
    visit.GROUP,
    sale.GROUP,
]
