"""Deciding a message's tag, storing it, and keeping it up to date."""
