"""What the editor of placements and rules asks of the service."""
