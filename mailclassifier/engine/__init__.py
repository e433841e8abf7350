"""Bytes to scores, and labels to a tested model, with no Django."""
