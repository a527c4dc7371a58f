import re
from pathlib import Path

import pytest

import edml

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/python.md",
        "docs/batches.md",
        "docs/multi-label.md",
        "docs/codebooks.md",
        "docs/titles.md",
        "docs/review-file.md",
    ],
)
def test_python_examples_run_and_print_output(page, capsys):
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)), {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_and_anchors_resolve(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_reference_documents_every_public_name():
    pages = "".join(page.read_text() for page in ROOT.glob("docs/reference/*.md"))
    documented_names = re.findall(r"^::: .*\.(\w+)$", pages, re.M)
    # Names from the compiled module have no docstring in the Python source.
    assert set(edml.__all__) - set(documented_names) == {"ModelFileError", "simd_level"}
