"""A table's first rows, and the choice of which column holds what."""

import streamlit as st

from crawlscope.api import LINK_ROLES, PAGE_ROLES, ROLES, ImportOptions, InputError, Preview
from crawlscope.ui import widgets
from crawlscope.ui.form_wording import reworded
from crawlscope.ui.text import plain

_SHOWN_ROWS, _SHOWN_CHARS = 5, 50
_ROLES_BY_KIND = {"a page": PAGE_ROLES, "a link": LINK_ROLES}


def pick(preview: Preview, title: str, key: str, options: ImportOptions) -> dict[str, str]:
    """Role to column, as the picker shows them. It also says if the table would be refused with these."""
    names = preview.rows.column_names
    key = f"{key}:{names}"
    with st.container(border=True):
        st.markdown(f"**{plain(title)}**")
        _first_rows(preview)
        kind = st.radio(
            "Each row is", list(_ROLES_BY_KIND), int("target" in preview.roles), key=f"kind:{key}", horizontal=True
        )
        offered, picked = ["", *names], {}
        for place, role in zip(st.columns(4) + st.columns(4), _ROLES_BY_KIND[kind], strict=False):
            label = "HTML" if role == "html" else widgets.title_of(role)
            start = offered.index(preview.roles.get(role, ""))
            if name := place.selectbox(label, offered, start, lambda one: one or "None", f"role:{role}:{key}"):
                picked[role] = name
        _remark(preview, picked, kind == "a link", options)
    return picked


def choices(picked: dict[str, str], file: str = "") -> list[str]:
    """Values for the `column` option that fix every role, in one file or in all."""
    return [f"{file and file + ':'}{role}={picked.get(role, '')}" for role in ROLES]


def _first_rows(preview: Preview) -> None:
    shown = {name: list(map(_shortened, cells)) for name, cells in preview.first_cells(_SHOWN_ROWS).items()}
    st.dataframe(shown, hide_index=True)


def _shortened(cell: str) -> str:
    return cell if len(cell) <= _SHOWN_CHARS else cell[:_SHOWN_CHARS] + "…"


def _remark(preview: Preview, picked: dict[str, str], is_links: bool, options: ImportOptions) -> None:
    if is_links and not {"source", "target"} <= set(picked):
        st.warning("Choose the columns of the links' source and target.")
        return
    try:
        preview.check(options.replace(column=choices(picked)))
    except InputError as error:
        st.warning(plain(reworded(str(error))))
        return
    if is_links:
        return
    if "text" not in picked and "html" not in picked:
        st.caption(
            "With no text or HTML, titles and headings stand in." if preview.has_summary else "These rows give no text."
        )
    st.caption("The other columns are kept as extra columns.")
