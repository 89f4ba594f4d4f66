"""Fill in a sheet as a person does, with a stand-in for the ways in which spreadsheets change a CSV file."""

import csv
import io
import re
import shutil
import subprocess
from pathlib import Path

import openpyxl
import pytest


def as_opened(cell):
    """What is left of a cell of a CSV file once it is opened and saved."""
    if re.fullmatch(r"[-+]?\d+(\.\d*)?(e\d+)?", cell, re.IGNORECASE):
        return f"{float(cell):.11G}"
    if re.fullmatch(r"\d+[-/]\d+|(march|sept)\d+", cell, re.IGNORECASE):
        return "01-Mar"
    return "#NAME?" if cell.startswith(tuple("=+-@")) else cell.upper() if cell in ("true", "false") else cell


def read(path):
    """The rows, as dicts."""
    if path.endswith(".xlsx"):
        header, *rows = openpyxl.load_workbook(path).active.values
        return [{name: "" if cell is None else str(cell) for name, cell in zip(header, row)} for row in rows]
    rows = csv.DictReader(io.StringIO(Path(path).read_bytes().decode("utf-8-sig"), newline=""))
    return [{name: as_opened(cell) for name, cell in row.items()} for row in rows]


def save(path, rows, separator=",", encoding="utf-8"):
    table = [list(rows[0]), *(list(row.values()) for row in rows)]
    if path.endswith(".xlsx"):
        book = openpyxl.Workbook()
        for number, row in enumerate(table, 1):
            for column, cell in enumerate(row, 1):
                book.active.cell(number, column, cell).data_type = "s"
        book.save(path)
    else:
        with open(path, "w", newline="", encoding=encoding) as file:
            csv.writer(file, delimiter=separator).writerows(table)


def fill(path, truth, count=None):
    """Give the first `count` rows their labels, and return all rows."""
    rows = read(path)
    for row in rows[:count]:
        row["label"] = str(truth[row["vertex"]])
    save(path, rows)
    return rows


def through_libreoffice(paths, suffix):
    """Open the files in LibreOffice, which looks for dates and the like, and save them in the folder `suffix`."""
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    profile = f"-env:UserInstallation={Path('profile').resolve().as_uri()}"
    opening = ["--infilter=CSV:44,34,76,1,,1033,false,true"] if paths[0].endswith(".csv") else []
    form = "csv:Text - txt - csv (StarCalc):59,34,76" if suffix == "csv" else suffix  # semicolons and UTF-8
    subprocess.run(
        ["soffice", profile, "--headless", *opening, "--convert-to", form, "--outdir", suffix, *paths], check=True
    )
    return [f"{suffix}/{Path(path).stem}.{suffix}" for path in paths]
