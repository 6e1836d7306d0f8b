"""The pages: saved articles with their reference text, and manuals from Debian's packages.

Every second page is held out: extraction is tuned only on the others.
"""

import gzip
import json
import zlib
from pathlib import Path
from typing import NamedTuple

import lxml.html

MANUALS = {
    "python3.11-doc": "doc/python3.11/html/library/*.html",
    "postgresql-doc-15": "doc/postgresql-doc-15/html/*.html",
    "debian-reference-en": "debian-reference/*.en.html",
    "debian-reference-zh-cn": "debian-reference/*.zh-cn.html",
    "python-django-doc": "doc/python-django-doc/html/topics/**/*.html",
    "git-doc": "doc/git-doc/git-*.html",
    "apache2-doc": "doc/apache2-doc/manual/en/mod/*.html",
    "sqlite3-doc": "doc/sqlite3/*.html",
    "nodejs-doc": "doc/nodejs/api/*.html",
}
_PAGES_OF_EACH = 8
_LARGEST = 400_000


class Sample(NamedTuple):
    name: str
    html: bytes
    text: str = ""  # an article's reference text
    code: tuple[str, ...] = ()  # a manual's code blocks of several lines


def articles(folder: Path, *, held_out: bool) -> list[Sample]:
    saved = list(map(json.loads, (folder / "pages.jsonl").read_bytes().splitlines()))[held_out::2]
    return [
        Sample(Path(it["file"]).stem, gzip.decompress((folder / it["file"]).read_bytes()), it["text"])
        for it in saved
    ]


def manuals(share: Path, *, held_out: bool) -> list[Sample]:
    """Pages with three code blocks or more, in an order that their names' checksums fix."""
    samples = []
    for package, pattern in MANUALS.items():
        found = []
        for file in sorted(share.glob(pattern), key=lambda file: zlib.crc32(file.name.encode())):
            if len(found) < _PAGES_OF_EACH and file.is_file() and file.stat().st_size < _LARGEST:
                html = file.read_bytes()
                if len(code := _code_blocks(html)) >= 3:
                    found.append(Sample(f"{package}-{file.name}", html, code=code))
        samples += found[held_out::2]
    return samples


def _code_blocks(html: bytes) -> tuple[str, ...]:
    tree = lxml.html.document_fromstring(html, lxml.html.HTMLParser(encoding="utf-8"))
    for line_break in tree.iterfind(".//pre//br"):
        line_break.text = "\n"
    texts = (pre.text_content() for pre in tree.iter("pre"))
    return tuple(text for text in texts if "\n" in text.strip())
