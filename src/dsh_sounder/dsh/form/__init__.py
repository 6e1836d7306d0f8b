"""The settings form. Its script only draws what these methods give it, and forwards what is typed.

Each takes the script's `draft`, which holds only the edits, and lays it over the files as they are now.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import wraps

import msgspec

from dsh_sounder.dsh.form.edits import Draft, Edits
from dsh_sounder.dsh.form.row import SavedRow, Values, running_profile
from dsh_sounder.dsh.form.trial import try_each
from dsh_sounder.dsh.form.usage import usage
from dsh_sounder.dsh.form.view import Review, in_both
from dsh_sounder.dsh.profile.writing import editing
from dsh_sounder.errors import SounderError
from dsh_sounder.host import Host

Method = Callable[[Values, Host], Awaitable[Values]]


async def review(params: Values, host: Host) -> Values:
    return await asyncio.to_thread(lambda: _review(params, host).view())


async def save(params: Values, host: Host) -> Values:
    """Gives the secrets, which the script hands to DSH's credential store once the settings are saved."""

    def write() -> Values:
        with editing(running_profile(params)):
            checked = _review(params, host)
            if checked.refusal:
                raise SounderError(checked.refusal)
            checked.edits.row.save(checked.edits.config, fetch=checked.edits.fetch)
            return {"secrets": checked.edits.secrets}

    return await asyncio.to_thread(write)


async def take_back(params: Values, host: Host) -> Values:
    """Makes us DSH's search provider again."""

    def write() -> Values:
        with editing(running_profile(params)):
            row = SavedRow(params)
            row.save(row.config, fetch=row.fetches, search=True)
            return {}

    return await asyncio.to_thread(write)


async def test(params: Values, host: Host) -> Values:
    return {"lines": await try_each(await asyncio.to_thread(_review, params, host), params["query"], host)}


def _review(params: Values, host: Host) -> Review:
    return Review(Edits(SavedRow(params), msgspec.convert(params.get("draft") or {}, Draft)), host)


def _with_failure(method: Method) -> Method:
    """The bridge would pass an error on in English, which is for a model."""

    @wraps(method)
    async def answer(params: Values, host: Host) -> Values:
        try:
            return await method(params, host)
        except SounderError as error:
            return {"failure": in_both(error.message)}

    return answer


METHODS = {it.__name__: _with_failure(it) for it in (review, save, take_back, test, usage)}
