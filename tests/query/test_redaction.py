import html
import json
from urllib.parse import quote

import pytest

from dsh_sounder.text.cleaning import redact

KEY = "sk/a+b=&c<密"


@pytest.mark.parametrize(
    "echoed",
    [
        KEY,
        json.dumps(KEY)[1:-1].replace("/", "\\/"),
        quote(KEY, safe=""),
        quote(KEY).lower(),
        quote(quote(KEY, safe="")),
        html.escape(KEY).replace("/", "&#x2F;"),
    ],
)
def test_a_key_is_removed_however_a_server_escapes_it(echoed):
    assert redact(f"bad key {echoed}, sk/a", [KEY, "key"]) == "bad key ***, sk/a"
