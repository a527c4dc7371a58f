"""Fits and predictions in which a row may be in several clusters, or in none."""
