"""Fits, cross-validates, saves and applies models. It does not import scikit-learn."""
