"""Lays the report's page out on A4 as a PDF, with PlutoPrint."""

from __future__ import annotations

import base64
import io
import re
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from weldcrawler.core.errors import InputError

OPTION = "--pdf"  # what errors are reported against
# Matplotlib ships these, so that a computer with no fonts of its own still prints text.
SPARE_FONTS = {"normal": "DejaVuSans.ttf", "bold": "DejaVuSans-Bold.ttf"}
CONTROL_CHARACTERS = re.compile("[\0-\b\v\x0e-\x1f\x7f]")  # PlutoPrint stops reading at a NUL
BASE_URL = "report:/"  # which links within the page need
MAX_NAMED_LETTERS = 5  # in an error message


def check_installed() -> None:
    """Raises InputError if this computer cannot write a PDF."""
    if not find_spec("plutoprint"):
        raise InputError(
            OPTION,
            "it needs PlutoPrint (`pip install plutoprint`), which has no build for ARM Linux; "
            "there, print report.html from a browser, or copy the run to a PC",
        )


def _spare_font(weight: str) -> Path:
    import matplotlib

    return Path(matplotlib.get_data_path(), "fonts", "ttf", SPARE_FONTS[weight])


def _font_rule(weight: str) -> str:
    source = f"data:font/ttf;base64,{base64.b64encode(_spare_font(weight).read_bytes()).decode()}"
    return f'@font-face {{ font-family: Spare; font-weight: {weight}; src: url("{source}") }}'


def _not_in_font(letters: set[str], file: str | Path) -> set[str]:
    from matplotlib.ft2font import FT2Font

    with suppress(OSError, RuntimeError):  # a font that cannot be read has none of them
        font = FT2Font(str(file))
        return {letter for letter in letters if not font.get_char_index(ord(letter))}
    return letters


def _check_fonts(html: str) -> None:
    """Raises InputError if a name or a comment would be printed as empty boxes."""
    letters = {each for each in re.findall("[^\0-\x7f]", html) if each.isalnum()}
    missing = _not_in_font(letters, _spare_font("normal"))
    if missing:
        from matplotlib.font_manager import findSystemFonts

        for file in findSystemFonts():
            missing = missing and _not_in_font(missing, file)
    if missing:
        some = " ".join(sorted(missing)[:MAX_NAMED_LETTERS])
        cause = f"no font on this computer has {some}; install one that has, such as fonts-noto"
        raise InputError(OPTION, cause)


def render_pdf(html: str) -> bytes:
    """The PDF of a page whose pictures are all inside it. Nothing that it names is fetched."""
    import plutoprint

    class NoFetcher(plutoprint.ResourceFetcher):
        def fetch_url(self, url: str) -> plutoprint.ResourceData:
            return plutoprint.ResourceData(b"")

    _check_fonts(html)
    page = CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", html).encode(errors="replace")
    book = plutoprint.Book(plutoprint.PAGE_SIZE_A4)
    book.custom_resource_fetcher = NoFetcher()
    pdf = io.BytesIO()
    fonts = "".join(map(_font_rule, SPARE_FONTS))
    try:
        book.load_data(page, "text/html", "utf-8", fonts, base_url=BASE_URL)
        book.write_to_pdf_stream(pdf)
    except plutoprint.Error as error:
        raise InputError(OPTION, str(error)) from None
    return pdf.getvalue()
