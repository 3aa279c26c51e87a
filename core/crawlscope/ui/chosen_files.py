"""The files that the import form holds: a picker for each table, and a warning for each that cannot be read."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamlit as st

from crawlscope.errors import InputError, explain
from crawlscope.sources import files, formats, previews, streams
from crawlscope.sources.options import ImportOptions
from crawlscope.sources.previews import Preview
from crawlscope.ui import column_picker
from crawlscope.ui.form_wording import reworded
from crawlscope.ui.text import counted, plain

_FILES_LOOKED_AT = 20  # Of a folder or a pattern, which may hold thousands.


@dataclass(frozen=True)
class _Layout:
    """What one picker is for: a table, and the files that its choices go to. An empty name stands for all."""

    title: str
    preview: Preview
    files: list[str]


def upload_names(uploads: list[Any]) -> list[str]:
    """A different name for each, as an upload is known by its name alone. A name cannot lead out of a folder."""
    names: list[str] = []
    for upload in uploads:
        name = Path(upload.name.replace("\\", "/")).name.strip(". ") or "upload"
        stem, dot, suffixes = name.partition(".")
        copy = 1
        while name in names:
            copy += 1
            name = f"{stem} ({copy}){dot}{suffixes}"
        names.append(name)
    return names


def show(uploads: list[Any], typed: str, allowed: list[Path] | None, options: ImportOptions) -> list[str]:
    """The `column` option that makes the import use what the pickers show. Each file is read only once."""
    earlier, now = st.session_state.get("previewed", {}), {}
    for upload, name in zip(uploads, upload_names(uploads), strict=True):
        key = (upload.file_id, name, options.encoding)
        now[key] = earlier[key] if key in earlier else _of_upload(upload, name, options)
    if typed:
        key = (typed, "", options.encoding)
        now[key] = earlier[key] if key in earlier else _of_path(typed, allowed, options)
    st.session_state["previewed"] = now
    choices, is_changed = [], False
    for (identity, _, _), (layouts, warning) in now.items():
        if warning:
            st.warning(plain(warning))
        for layout in layouts:
            picked = column_picker.pick(layout.preview, layout.title, f"{identity}:{layout.title}", options)
            is_changed |= picked != layout.preview.roles
            choices += [choice for file in layout.files for choice in column_picker.choices(picked, file)]
    return choices if is_changed else []


def _of_upload(upload: Any, name: str, options: ImportOptions) -> tuple[list[_Layout], str]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(upload.getbuffer())
        try:
            preview = previews.preview(files.Found(path, None, is_upload=True), options)
        except InputError as error:
            return [], reworded(str(error), folder)
    return [_Layout(name, preview, [name])] if preview else [], ""


def _of_path(typed: str, allowed: list[Path] | None, options: ImportOptions) -> tuple[list[_Layout], str]:
    """The tables under a path. Those with the same columns share a picker."""
    try:
        found = files.find_files([typed], allowed)
    except OSError as error:
        raise InputError(explain(error) or f"{typed} cannot be read: {error}.") from None
    others = [one for one in found if streams.suffix_of(one.file.name) not in formats.HTML_SUFFIXES]
    others.sort(key=lambda one: streams.suffix_of(one.file.name) not in formats.BY_SUFFIX)  # Sure tables first.
    groups: dict[tuple[str, ...], list[Preview]] = {}
    warning = ""
    for one in others[:_FILES_LOOKED_AT]:
        try:
            if preview := previews.preview(one, options):
                groups.setdefault(tuple(preview.rows.column_names), []).append(preview)
        except (InputError, OSError) as error:
            if one.root is None:  # In a folder, the import counts such a file and goes on.
                warning = warning or reworded(explain(error) or str(error))
    layouts = []
    for first, *rest in groups.values():
        title = Path(first.name).name + (f" and {counted(len(rest), 'other table')} like it" if rest else "")
        if len(groups) == 1 and rest and len(others) > _FILES_LOOKED_AT:
            layouts.append(_Layout(f"{Path(first.name).name} and the other tables", first, [""]))
        else:
            layouts.append(_Layout(title, first, [preview.name for preview in (first, *rest)]))
    return layouts, warning
