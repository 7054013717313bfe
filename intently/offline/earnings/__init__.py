"""The worker's side of earnings: it files lists, clicks and purchases in the ledger."""
