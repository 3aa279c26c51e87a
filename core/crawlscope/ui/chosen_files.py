"""The files that the import form holds: a picker for each table, and a warning for each that cannot be read."""

from pathlib import Path
from typing import Any

import streamlit as st

from crawlscope.api import ImportOptions, layouts_of_path, layouts_of_upload
from crawlscope.ui import column_picker
from crawlscope.ui.form_wording import reworded
from crawlscope.ui.text import plain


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


def show(uploads: list[Any], typed: str, allowed: list[str] | None, options: ImportOptions) -> list[str]:
    """The `column` option that makes the import use what the pickers show. Each file is read only once."""
    earlier, now = st.session_state.get("previewed", {}), {}
    for upload, name in zip(uploads, upload_names(uploads), strict=True):
        key = (upload.file_id, name, options.encoding)
        now[key] = earlier[key] if key in earlier else layouts_of_upload(upload.getbuffer(), name, options)
    if typed:
        key = (typed, "", options.encoding)
        now[key] = earlier[key] if key in earlier else layouts_of_path(typed, allowed, options)
    st.session_state["previewed"] = now
    choices, is_changed = [], False
    for (identity, _, _), (layouts, warning) in now.items():
        if warning:
            st.warning(plain(reworded(warning)))
        for layout in layouts:
            picked = column_picker.pick(layout.preview, layout.title, f"{identity}:{layout.title}", options)
            is_changed |= picked != layout.preview.roles
            choices += [choice for file in layout.files for choice in column_picker.choices(picked, file)]
    return choices if is_changed else []
