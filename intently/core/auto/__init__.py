"""The default strategy: sources suggest candidates, and a ranker orders them by their features."""

# The list of strategies imports `auto`, which imports single strategies. Starting from the list
# lets any module of this package be imported first.
import intently.core.strategies  # noqa: F401
