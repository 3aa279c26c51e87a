"""How to read files whose layout is not recognised."""

import codecs
from dataclasses import dataclass

from crawlscope.errors import InputError
from crawlscope.settings import Declared, setting
from crawlscope.store import times

ROLES = ("url", "text", "html", "label", "date", "title", "links", "status", "source", "target", "anchor")


# fmt: off
@dataclass(frozen=True)
class ImportOptions(Declared):
    column: tuple[str, ...] = setting((), "import", "Columns",
                                      f"Name a table's column, as ROLE=NAME. Roles: {', '.join(ROLES)}.")
    captured_at: str = setting("", "import", "Captured at", "The date of captures that carry none.")
    date_order: str = setting("auto", "import", "Date order", "How to read a date such as 01/02/2024.",
                              choices=("auto", "day-first", "month-first"))
    encoding: str = setting("", "import", "Encoding", "The encoding of tables, text and HTML. By default, detected.")
    base_url: str = setting("", "import", "Base URL", "The address of a folder or archive of pages, such as "
                            "https://example.org/docs/. Each page's path is added to it.")
    # fmt: on

    def __post_init__(self) -> None:
        super().__post_init__()
        if wrong := [role for role in self.columns if role not in ROLES]:
            raise InputError(f"{wrong[0]!r} is no column role. Write ROLE=NAME, with one of: {', '.join(ROLES)}.")
        if self.captured_at:
            times.parse(self.captured_at)
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"{self.encoding!r} is no encoding. Try utf-8, utf-16 or cp1252.") from None

    @property
    def columns(self) -> dict[str, str]:
        """Role to column name. An empty name turns the role off."""
        pairs = (choice.partition("=") for choice in self.column)
        return {role.strip().lower(): name.strip() for role, _, name in pairs}
