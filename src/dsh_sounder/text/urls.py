"""A result's address in two forms: one to cite, and one to compare."""

import base64
import re
import unicodedata
from urllib.parse import SplitResult, parse_qs, quote, unquote, urlsplit

import httpx2

MAX_URL_LENGTH = 2048
_MAX_WRAPPED_LENGTH = 4 * MAX_URL_LENGTH
_MAX_WRAPPERS = 4
_MAX_HOST_LENGTH = 254

# Most results are already in their final form, and parsing would be the largest cost of ranking them.
_PLAIN = re.compile(r"https?://[a-z0-9-]+(?:\.[a-z0-9-]+)*(?:/[\w/.~%:@,+=!-]*)?", re.ASCII)
_HOST = re.compile(r"[\w-]+(?:\.[\w-]+)*\.?", re.ASCII)
# Letters of any script stay readable; everything that Markdown or a terminal could act on is escaped.
_UNSAFE = re.compile(r"[^\w/?#&=.~%:;@,+!$*-]+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_TRACKING = re.compile(
    r"(?:utm_\w+|[gd]clid|[gw]braid|gad_source|gad_campaignid|srsltid|_ga|_gl|fbclid|igshid|msclkid|msockid"
    r"|yclid|twclid|ttclid|mc_[ce]id|_hsenc|_hsmi|mkt_tok|ref_src|spm|spm_id_from|vd_source|share_source"
    r"|share_medium|bd_vid|ops_request_misc)(?:=|$)",
    re.IGNORECASE,
)
_WRAPPER = re.compile(
    r"(?:[\w-]+\.)?(?:"
    r"bing\.com/(?:(?P<bing>ck/a)|news/apiclick\.aspx)|duckduckgo\.com/l/?|google(?:\.com?)?(?:\.[a-z]{2})?/url"
    r"|youtube\.com/redirect|facebook\.com/l\.php|link\.(?:zhihu\.com|csdn\.net|juejin\.cn)/?"
    r"|r\.search\.yahoo\.com/(?:[^/]*/)*?RU=(?P<yahoo>[^/]+).*)"
)
_TARGET_PARAMETERS = ("uddg", "url", "target", "u", "q")
_MIRROR_LABEL = re.compile(r"^(?:www\d?|m|wap|mobile)\.(?=.+\.)|(?<=\.)m\.(?=wik\w+\.org$)")
_INDEX_PAGE = re.compile(r"/index\.(?:html?|php)$")
_DEFAULT_PORTS = {"http": 80, "https": 443}


def citable(url: str) -> str | None:
    """The page's own working address, inert in a Markdown link, or None if there is none."""
    if len(url) <= MAX_URL_LENGTH and "/RU=" not in url and _PLAIN.fullmatch(url):
        return url
    if len(url) > _MAX_WRAPPED_LENGTH:
        return None
    try:
        parts = _split(url)
        for _ in range(_MAX_WRAPPERS):
            if not (target := _wrapped(parts)):
                break
            parts = _split(target)
        origin = _origin(parts)
    except ValueError:
        return None
    query = "&".join(pair for pair in parts.query.split("&") if not _TRACKING.match(pair))
    fragment = parts.fragment.partition(":~:")[0]  # after it comes the text that the engine highlighted
    rest = parts.path + (query and f"?{query}") + (fragment and f"#{fragment}")
    cited = origin + _UNSAFE.sub(_escape, rest)
    return cited if len(cited) <= MAX_URL_LENGTH else None


def page_key(url: str) -> str:
    """Equal for every address of one page."""
    return key_of_citable(citable(url) or url)


def key_of_citable(url: str) -> str:
    address, _, fragment = url.partition("://")[2].partition("#")
    address, _, query = address.partition("?")
    host, slash, path = address.partition("/")
    key = _MIRROR_LABEL.sub("", host) + _INDEX_PAGE.sub("", decoded(slash + path)).rstrip("/")
    if query:
        pairs = sorted(filter(None, query.split("&")), key=lambda pair: pair.partition("=")[0])
        key += "?" + "&".join(decoded(pair.replace("+", " ")).replace("&", "%26") for pair in pairs)
    # In a single-page application the fragment names the page.
    route = fragment.lstrip("!/") if fragment.startswith(("/", "!")) else ""
    return f"{key}#{route}" if route else key


def decoded(text: str) -> str:
    """Bytes that are not UTF-8, as in GBK addresses, stay distinct."""
    return unquote(text, errors="backslashreplace") if "%" in text else text


def ascii_host(host: str) -> str:
    """Lower case, with international names in Punycode. Raises ValueError if it is no host name."""
    try:
        name = host.lower() if host.isascii() else httpx2.URL(scheme="http", host=host).raw_host.decode()
    except httpx2.InvalidURL:
        raise ValueError(host) from None
    if len(name) > _MAX_HOST_LENGTH or not _HOST.fullmatch(name):
        raise ValueError(host)
    return name.removesuffix(".")


def scope_of(typed: str) -> str:
    """A domain and the path below it, from a name or a pasted address. Raises ValueError if it is neither."""
    address = re.sub("(?i)^https?://", "", unicodedata.normalize("NFKC", typed).replace("。", "."))
    host, _, path = address.partition("/")
    path = re.split("[?#]", path)[0]
    if "*" in path:
        path = path.partition("*")[0].rpartition("/")[0]
    path = path.rstrip("/.;'")
    return ascii_host(host.partition(":")[0].strip("*.")) + (path and f"/{path}")


def _split(url: str) -> SplitResult:
    text = url.strip()
    text = text if text.isascii() else _SURROGATE.sub("\ufffd", text)
    return urlsplit("https:" + text if text.startswith("//") else text)


def _origin(parts: SplitResult) -> str:
    host, port = parts.hostname or "", parts.port
    # A browser ends the host at a backslash, so it and this parser would disagree about the site.
    if parts.scheme not in _DEFAULT_PORTS or "\\" in parts.netloc:
        raise ValueError(parts.scheme)
    host = f"[{host}]" if re.fullmatch("[0-9a-f.]*:[0-9a-f:.]+", host) else ascii_host(host)
    return f"{parts.scheme}://{host}" + ("" if port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{port}")


def _wrapped(parts: SplitResult) -> str | None:
    """Where a redirect link leads, if the link itself says so."""
    if not (wrapper := _WRAPPER.fullmatch(f"{parts.hostname}{parts.path}")):
        return None
    if wrapper["yahoo"]:
        return unquote(wrapper["yahoo"])
    parameters = parse_qs(parts.query)
    target = next((parameters[name][0] for name in _TARGET_PARAMETERS if name in parameters), "")
    if wrapper["bing"] and target.startswith("a1"):
        try:
            return base64.urlsafe_b64decode(target[2:] + "==").decode()
        except ValueError:
            return None
    return target if ":" in target else None


def _escape(match: re.Match[str]) -> str:
    return quote(match[0], safe="")
