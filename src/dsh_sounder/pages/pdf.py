"""A PDF's text, under a heading for each page."""

import re
from contextlib import closing

import pypdfium2

from dsh_sounder.messages import say
from dsh_sounder.pages.document import PageError
from dsh_sounder.pages.page import Download, Page
from dsh_sounder.text.cleaning import iso_date, one_line
from dsh_sounder.text.markdown import escaped, inert_lines, printable

MAX_PDF_PAGES = 1000

_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)")


def read_pdf(download: Download) -> Page:
    try:
        with closing(pypdfium2.PdfDocument(download.body)) as pdf:
            if len(pdf) > MAX_PDF_PAGES:
                raise PageError(say("pages.pdf_too_long", pages=len(pdf), most=MAX_PDF_PAGES))
            texts = [_text(pdf[index]) for index in range(len(pdf))]
            title, created = map(pdf.get_metadata_value, ("Title", "CreationDate"))
    except pypdfium2.PdfiumError as error:
        locked = error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD
        raise PageError(say("pages.pdf_locked") if locked else say("pages.pdf_damaged")) from None
    if not any(texts):
        raise PageError(say("pages.pdf_scanned"))

    parts, anchors, length = [], {}, 0
    for number, text in enumerate(texts, 1):
        anchors[f"page={number}"] = length
        parts.append(f"## Page {number}\n\n{text or '(no text)'}\n\n" if len(texts) > 1 else text)
        length += len(parts[-1])
    day = _DATE.match(created)
    published = iso_date("-".join(day.groups())) if day else None
    return Page(
        download.url, "".join(parts).rstrip(), one_line(title)[:300] or None, published, anchors=anchors
    )


def _text(page: pypdfium2.PdfPage) -> str:
    with closing(page), closing(page.get_textpage()) as text:
        # PDFium marks a hyphen at a line's end with U+FFFE, which goes, so that the word is whole.
        return inert_lines(escaped(printable(text.get_text_range()))).strip()
