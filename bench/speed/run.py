"""Run the speed comparisons, and print their tables or write them into docs/performance.md."""

import argparse
import re
import warnings
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

PAGE_PATH = Path(__file__).parents[2] / "docs" / "performance.md"
TABLES = (
    "end_to_end",
    "commands",
    "supervision",
    "stopping",
    "fitness",
    "kmeans",
    "assignment",
    "clusterers",
    "learners",
    "sampling",
    "scaling",
    "interfaces",
    "peak",
)


def measure_table(name, options):
    """Return a table's Markdown, printing each line as it is measured."""
    module = import_module(name)
    lines = []
    with threadpool_limits(1):
        for row in module.measure_rows(options):
            header_rows = [] if lines else [row, ["---"] * len(row)]
            for cells in [*header_rows, row.values()]:
                lines.append("| " + " | ".join(cells) + " |")
                print(lines[-1], flush=True)
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a directory of CSV tables with a `class` column")
    parser.add_argument("--field", type=Path, help="a data directory: see bench/field/tasks.py")
    parser.add_argument("--compiled", type=Path, help="the edml_bench program")
    parser.add_argument("--peer-python", type=Path, help="a Python that has metric-learn")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--write", action="store_true", help="update the page's tables")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.only:
        print(f"\n{name}")
        table = measure_table(name, options)
        if options.write and table:
            section = re.search(rf"<!-- {name} -->\n(.*?)<!-- end -->", PAGE_PATH.read_text(), re.S)
            page = section.string
            PAGE_PATH.write_text(f"{page[: section.start(1)]}{table}\n{page[section.end(1) :]}")


if __name__ == "__main__":
    main()
