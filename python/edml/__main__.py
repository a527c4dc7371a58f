"""`python -m edml` is the `edml` command."""

import sys

from .cli import main

sys.exit(main())
