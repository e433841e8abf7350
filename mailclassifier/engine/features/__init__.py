"""A `ParsedEmail` to weighted features. Start at `extraction`."""
