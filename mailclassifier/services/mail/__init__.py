"""Storing, reading and deleting mail."""
