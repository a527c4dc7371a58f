"""The queries and records behind the page, without any dependency on its toolkit."""
