"""MkDocs hooks: the pages that live outside docs/, and equations as MathML."""

import html
import logging
import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[2]
FROM_ROOT = {"README.md": "index.md", "CHANGELOG.md": "changelog.md", "LICENSE": "LICENSE.txt"}
# What pymdownx.arithmatex makes of $...$ and $$...$$.
EQUATION = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.S)

log = logging.getLogger("mkdocs.hooks")


def on_files(files: Files, config: MkDocsConfig) -> None:
    """Add the root's pages, with their links as seen from docs/."""
    for source, target in FROM_ROOT.items():
        text = (ROOT / source).read_text("utf-8").replace("](docs/", "](")
        for old, new in FROM_ROOT.items():
            text = text.replace(f"]({old}", f"]({new}")
        files.append(File.generated(config, target, content=text))


def on_page_content(content: str, page: Page, **_: object) -> str:
    """Turn LaTeX into MathML, which browsers draw with no script or download."""

    def mathml(match: re.Match[str]) -> str:
        tag, latex = match[1], html.unescape(match[2])
        latex = latex.replace("{aligned}", "{align*}")  # The converter knows only the second.
        markup = convert(latex, display="block" if tag == "div" else "inline")
        # The converter passes over what it does not know, so this is what fails a strict build.
        if unknown := re.findall(r"\\[A-Za-z]+|&(?!#)", markup):
            log.warning("%s: cannot draw %s in %s", page.file.src_uri, unknown[0], latex)
        return f'<{tag} class="equation">{markup}</{tag}>'

    return EQUATION.sub(mathml, content)
