"""The edits and refits of a review in which a row may be in several groups, or in none."""
