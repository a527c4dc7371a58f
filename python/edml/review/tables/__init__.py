"""The user's tables: adding their rows, matching them to the review's, and exporting them."""
