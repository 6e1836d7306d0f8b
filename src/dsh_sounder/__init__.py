"""Web search for DeepSeek Harness, and for any Python program."""

from dsh_sounder.blocking import search
from dsh_sounder.errors import (
    BackendError,
    PlanningError,
    QueryError,
    SearchError,
    SettingsError,
    SounderError,
)
from dsh_sounder.host import Finish, Host, Model
from dsh_sounder.models import SearchResult, Source, TokenUsage
from dsh_sounder.pages.document import Document, PageError
from dsh_sounder.settings import BackendSettings, Settings
from dsh_sounder.sounder import Sounder
from dsh_sounder.version import __version__

__all__ = [
    "BackendError",
    "BackendSettings",
    "Document",
    "Finish",
    "Host",
    "Model",
    "PageError",
    "PlanningError",
    "QueryError",
    "SearchError",
    "SearchResult",
    "Settings",
    "SettingsError",
    "Sounder",
    "SounderError",
    "Source",
    "TokenUsage",
    "__version__",
    "search",
]
