"""The tables among the files that a user is about to import, grouped by their columns."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crawlscope.errors import InputError, explain
from crawlscope.sources import files, formats, previews
from crawlscope.sources.options import ImportOptions
from crawlscope.sources.previews import Preview

_FILES_LOOKED_AT = 20  # Of a folder or a pattern, which may hold thousands.


@dataclass(frozen=True)
class Layout:
    """What one picker is for: a table, and the files that its choices go to. An empty name stands for all."""

    title: str
    preview: Preview
    files: list[str]


def layouts_of_upload(content: bytes | memoryview, name: str, options: ImportOptions) -> tuple[list[Layout], str]:
    """The file's layout if it is a table, and a warning if it cannot be read."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(content)
        try:
            preview = previews.preview(files.Found(path, None, is_upload=True), options)
        except InputError as error:
            return [], str(error).replace(f"{folder}/", "")
    return [Layout(name, preview, [name])] if preview else [], ""


def layouts_of_path(
    typed: str, allowed: Sequence[str | Path] | None, options: ImportOptions
) -> tuple[list[Layout], str]:
    """The tables under a path. Those with the same columns share a picker."""
    try:
        found = files.find_files([typed], allowed)
    except OSError as error:
        raise InputError(explain(error) or f"{typed} cannot be read: {error}.") from None
    others = [one for one in found if not formats.is_html_name(one.file.name)]
    others.sort(key=lambda one: formats.by_suffix(one.file.name) is None)  # Sure tables first.
    groups: dict[tuple[str, ...], list[Preview]] = {}
    warning = ""
    for one in others[:_FILES_LOOKED_AT]:
        try:
            if preview := previews.preview(one, options):
                groups.setdefault(tuple(preview.rows.column_names), []).append(preview)
        except (InputError, OSError) as error:
            if one.root is None:  # In a folder, the import counts such a file and goes on.
                warning = warning or explain(error) or str(error)
    layouts = []
    for first, *rest in groups.values():
        title = Path(first.name).name + (f" and {len(rest)} more like it" if rest else "")
        if len(groups) == 1 and rest and len(others) > _FILES_LOOKED_AT:
            layouts.append(Layout(f"{Path(first.name).name} and the other tables", first, [""]))
        else:
            layouts.append(Layout(title, first, [preview.name for preview in (first, *rest)]))
    return layouts, warning
