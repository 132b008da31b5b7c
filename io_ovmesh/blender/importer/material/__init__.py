"""Makes materials."""
