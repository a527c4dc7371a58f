"""Parsing of cells as text, numbers, dates, tags or labels, for any supported type of frame."""
