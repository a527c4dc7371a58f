"""Persistence of a review: the SQLite file, its serialisation, and concurrent access."""
