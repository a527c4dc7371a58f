"""The edits of groups and rows, each of which returns a `Step`."""
