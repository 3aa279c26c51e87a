"""How to read files whose layout is not recognised."""

import codecs
import os
import re
from dataclasses import dataclass

from crawlscope.errors import InputError
from crawlscope.settings import Declared, setting
from crawlscope.store import times

ROLES = ("url", "text", "html", "label", "date", "title", "links", "status", "source", "target", "anchor")
_CHOICE = re.compile(rf"(?is)(?:(?P<file>.+?):)??\s*(?P<role>{'|'.join(ROLES)})\s*(?:=(?P<name>.*))?")


@dataclass(frozen=True)
class Choice:
    """A column for a role, in one file or, with no `file`, in all that have it. An empty name turns the role off."""

    file: str
    role: str
    name: str

    @classmethod
    def parse(cls, text: str) -> "Choice":
        if not (parts := _CHOICE.fullmatch(text)):
            raise InputError(
                f"{text.partition('=')[0]!r} is no column role. "
                f"Write ROLE=NAME or FILE:ROLE=NAME, with one of: {', '.join(ROLES)}."
            )
        return cls((parts["file"] or "").strip(), parts["role"].lower(), (parts["name"] or "").strip())

    def is_for(self, file: str) -> bool:
        """Whether it bears on the file of this path, or on a member of an archive, named `ARCHIVE: MEMBER`."""
        if not self.file:
            return True
        wanted = os.path.realpath(os.path.expanduser(self.file))  # noqa: PTH111
        return any(
            f"/{part}".endswith(f"/{self.file}") or os.path.realpath(part) == wanted
            for part in (file, *file.split(": "))
        )


# fmt: off
@dataclass(frozen=True)
class ImportOptions(Declared):
    column: tuple[str, ...] = setting((), "import", "Columns",
                                      "Name a table's column, as ROLE=NAME, or as FILE:ROLE=NAME for one file. "
                                      f"Roles: {', '.join(ROLES)}.")
    captured_at: str = setting("", "import", "Captured at", "The date of captures that carry none.")
    date_order: str = setting("auto", "import", "Date order", "How to read a date such as 01/02/2024.",
                              choices=("auto", "day-first", "month-first"))
    encoding: str = setting("", "import", "Encoding", "The encoding of tables, text and HTML. By default, detected.")
    base_url: str = setting("", "import", "Base URL", "The address of a folder or archive of pages, such as "
                            "https://example.org/docs/. Each page's path is added to it.")
    # fmt: on

    def __post_init__(self) -> None:
        super().__post_init__()
        self.choices()
        if self.captured_at:
            times.parse(self.captured_at)
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"{self.encoding!r} is no encoding. Try utf-8, utf-16 or cp1252.") from None

    def choices(self) -> list[Choice]:
        return [Choice.parse(text) for text in self.column]

    def columns_for(self, file: str) -> dict[str, str]:
        """Role to column name in one file. The choice that names the file most fully wins."""
        choices = sorted(self.choices(), key=lambda choice: (choice.file == file, len(choice.file)))
        return {choice.role: choice.name for choice in choices if choice.is_for(file)}
