"""The fits behind a review: refits, the exported model, proposals and added rows' groups."""
