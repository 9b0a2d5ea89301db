"""Read a PDF back, as its reader would see it."""

import shutil
import subprocess

from tests.support.machine import require


def _poppler(program, pdf, *arguments):
    found = require(shutil.which(program), program)
    return subprocess.run([found, *arguments], input=pdf, capture_output=True, check=True).stdout


def pages_of(pdf):
    text = _poppler("pdftotext", pdf, "-raw", "-", "-").decode()
    return [" ".join(page.split()) for page in text.split("\f")[:-1]]


def text_of(pdf):
    return " ".join(pages_of(pdf))


def picture_of(pdf):
    return _poppler("pdftoppm", pdf, "-gray", "-r", "72", "-")
