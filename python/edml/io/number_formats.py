"""A reader for the number formats of an .xlsx sheet's cells, which calamine does not provide."""

import re
from pathlib import Path
from xml.etree.ElementTree import XML, iterparse
from zipfile import ZipFile, is_zipfile

import numpy as np

_DEFAULT_FORMATS = ("General", "@", 49, 0)  # General and Text, by code and by built-in id.


def read_number_formats(path: Path, sheet: str, shape: tuple[int, ...], pattern: str) -> np.ndarray:
    """Return the format of each cell of `sheet` if it matches the regex `pattern`, and otherwise 0.

    A format is a code such as 0.0%, or the id of one of Excel's built-in formats.
    """
    formats, row = np.zeros(shape, object), -1
    if path.suffix.lower() not in (".xlsx", ".xlsm") or not is_zipfile(path):
        return formats
    with ZipFile(path) as archive:
        # Some programs change the case of a part's name, or the direction of its slashes.
        parts = {name.lower().replace("\\", "/"): name for name in archive.namelist()}

        def read_attributes(part: str, xpath: str) -> list[dict[str, str]]:
            tree = XML(archive.read(parts[part]) if part in parts else "<absent/>")
            return [element.attrib for element in tree.iterfind(xpath)]

        custom_formats = read_attributes("xl/styles.xml", "{*}numFmts/*")
        codes = {entry.get("numFmtId"): entry.get("formatCode") for entry in custom_formats}
        format_ids = [
            entry.get("numFmtId", "0") for entry in read_attributes("xl/styles.xml", "{*}cellXfs/*")
        ]
        style_formats = [codes.get(format_id) or int(format_id) for format_id in format_ids]
        styles = {
            str(index): code
            for index, code in enumerate(style_formats)
            if code not in _DEFAULT_FORMATS and re.fullmatch(pattern, str(code))
        }
        if not styles:
            return formats
        from xlsxwriter.utility import xl_cell_to_rowcol

        sheets = read_attributes("xl/workbook.xml", "{*}sheets/*")
        entry = next(entry for entry in sheets if entry["name"] == sheet)
        relationship_id = next(value for key, value in entry.items() if key.endswith("}id"))
        relationships = read_attributes("xl/_rels/workbook.xml.rels", "*")
        targets = {entry["Id"]: entry["Target"] for entry in relationships}
        part = parts["xl/" + targets[relationship_id].lower().removeprefix("/").removeprefix("xl/")]
        for _, element in iterparse(archive.open(part)):
            if element.tag.endswith("}row"):  # A row or cell with no address follows the previous.
                row, column = int(element.get("r", row + 2)) - 1, -1
                for cell in element:
                    address = cell.get("r")
                    column = xl_cell_to_rowcol(address.upper())[1] if address else column + 1
                    if row < shape[0] and column < shape[1]:
                        formats[row, column] = styles.get(cell.get("s", "0"), 0)
                element.clear()
    return formats
