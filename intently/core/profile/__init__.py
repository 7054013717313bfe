"""What is known of one visitor at one moment: live events and stored history, merged."""
