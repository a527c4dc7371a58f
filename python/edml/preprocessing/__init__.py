"""Encoding of table columns as the numeric features that the learners take."""
