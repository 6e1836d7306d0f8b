"""What a page says of itself: its title, its date, and whether it is an article."""

import re
from typing import NamedTuple

from dsh_sounder.pages.dom import Dom, Node
from dsh_sounder.text.cleaning import iso_date, one_line

_LONGEST_TITLE = 300
_DATE_NAMES = (
    *("article:published_time", "datepublished", "og:published_time", "og:release_date", "pubdate"),
    *("publishdate", "publish_date", "publish-date", "citation_publication_date", "citation_date"),
    *(
        "dc.date.issued",
        "dcterms.issued",
        "dc.date",
        "bytedance:published_time",
        "firstpublishedtime",
        "date",
    ),
)
_DAY = re.compile(r"((?:19|20)\d\d) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)")
# Patterns, since pages' JSON-LD is often not valid JSON.
_LINKED_DATE = re.compile(r'"(?:datePublished|pubDate)"\s*:\s*"([^"]{8,40})"')
_LINKED_CHANGE = re.compile(r'"dateModified"\s*:\s*"([^"]{8,40})"')
_LINKED_ARTICLE = re.compile(r'"@type"\s*:[\s\[]*"(?:\w*NewsArticle|Article|BlogPosting)"')
_LINKED_THREAD = re.compile(r"DiscussionForumPosting|QAPage")
_FORUM_SOFTWARE = re.compile(r"discourse|discuz|phpbb|vbulletin|xenforo|flarum|nodebb", re.IGNORECASE)
_THREAD_URL = re.compile(
    r"[/.](?:forums?|bbs|discuss\w*|issues?|pull|merge_requests|bugs?|show_bug|questions?|(?:show|view)?threads?"
    r"|(?:view)?topics?|t|comments)\b"
)


class Metadata(NamedTuple):
    title: str
    headline: Node | None  # the <h1> that gives it
    published: str | None
    modified: str | None
    is_article: bool  # under one, comments are noise. Elsewhere, as in a bug report, they hold the answers.
    is_thread: bool
    base: str
    refresh: str
    asks_password: bool


def metadata(dom: Dom, url: str) -> Metadata:
    named: dict[str, str] = {}
    headings: dict[str, Node] = {}
    base, asks_password, is_thread = "", False, bool(_THREAD_URL.search(url))
    for node in dom.root.walk():
        if node.tag == "meta":
            name = node.get("property") or node.get("name") or node.get("itemprop") or node.get("http-equiv")
            named.setdefault(name.lower(), node.get("content"))
        elif node.tag == "h1" and len(headings) < 5:
            headings.setdefault(one_line(node.text()).rstrip("¶#"), node)
        elif node.tag == "base":
            base = base or node.get("href")
        elif node.tag == "input":
            asks_password |= node.get("type").lower() == "password"
        elif node.get("itemprop") == "datePublished" or (node.tag == "time" and "pubdate" in node.attributes):
            named.setdefault("datepublished", node.get("datetime") or node.get("content") or node.text())
        elif _LINKED_THREAD.search(node.get("itemtype")):
            is_thread = True
    linked = " ".join(node.text() for node in dom.unseen if "ld+json" in node.get("type"))
    is_thread |= bool(_LINKED_THREAD.search(linked) or _FORUM_SOFTWARE.search(named.get("generator", "")))
    is_article = named.get("og:type", "").lower() == "article" or bool(_LINKED_ARTICLE.search(linked))

    tab = next((node.text() for node in dom.unseen if node.tag == "title"), "")
    title = one_line(named.get("og:title") or tab) or next(iter(headings), "")
    heading = max((text for text in headings if text in title), key=len, default="")
    if len(heading) > len(title) / 2:  # the rest is the site's name
        title = heading
    # A lone <h1> is the headline even if the title puts it otherwise.
    headline = headings.get(heading or (next(iter(headings)) if len(headings) == 1 else ""))
    dates = [named.get(_DATE_NAMES[0], ""), *_LINKED_DATE.findall(linked)[:1], *map(named.get, _DATE_NAMES)]
    changes = [named.get("article:modified_time"), *_LINKED_CHANGE.findall(linked)[:1]]
    return Metadata(
        title=title[:_LONGEST_TITLE],
        headline=headline,
        published=next(filter(None, map(_date, dates)), None),
        modified=next(filter(None, map(_date, changes)), None),
        is_article=is_article and not is_thread,
        is_thread=is_thread,
        base=base,
        refresh=named.get("refresh", ""),
        asks_password=asks_password,
    )


def _date(text: str | None) -> str | None:
    day = _DAY.search(text or "")
    found = iso_date(text) or (day and iso_date("{}-{:0>2}-{:0>2}".format(*day.groups())))
    return found if found and found >= "1971" else None  # an unset date shows as the year 1 or 1970
