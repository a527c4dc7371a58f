"""One HTML page that explains a clustering."""

from .page import write_report

__all__ = ["write_report"]
