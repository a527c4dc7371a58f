"""Public table API. `edml.io` reads tables, and `edml.preprocessing` encodes them."""

from ..io.reading import read_table

__all__ = ["read_table"]
