"""Bytes to a `ParsedEmail`. Start at `message`."""
