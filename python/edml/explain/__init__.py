"""Descriptions of a fit in terms of the input table: titles, traits and the summary."""
