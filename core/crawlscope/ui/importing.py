"""The form that adds an example or the user's own files."""

import tempfile
from pathlib import Path
from typing import Any

import pyarrow as pa
import streamlit as st

from crawlscope.errors import InputError
from crawlscope.runs import jobs
from crawlscope.sources import files, previews
from crawlscope.sources.options import ROLES, ImportOptions
from crawlscope.store.workspace import DEFAULT_CORPUS, Store
from crawlscope.ui import access, forms, state, waiting, widgets
from crawlscope.ui.text import plain

ACTIONS = ("import", "sample", "wikispeedia")
EXAMPLES = ("Generated sample", "Wikispeedia")


def _start_example(corpus: str, action: str) -> None:
    waiting.start(corpus, action, corpus)
    state.choose_corpus(corpus)
    state.go_to("overview")


def examples() -> None:
    left, right = st.columns(2, border=True)
    left.markdown(
        "**The sample web**  \nAbout 3,000 generated pages on 300 made-up sites, with labels, links and two "
        "crawl dates."
    )
    left.button("Load the generated sample", type="primary", on_click=_start_example, args=(EXAMPLES[0], "sample"))
    right.markdown(
        "**Wikispeedia**  \n4,604 real Wikipedia articles in 15 subjects, with their links. A 46 MB download."
    )
    right.button("Download Wikispeedia", on_click=_start_example, args=(EXAMPLES[1], "wikispeedia"))


def save_uploads(uploads: list[Any], folder: Path) -> list[str]:
    """Each in a folder of its own, so that two of one name are both kept. A name cannot lead out of it."""
    paths = []
    for number, upload in enumerate(uploads):
        path = folder / str(number) / (Path(upload.name.replace("\\", "/")).name.strip(".") or "upload")
        path.parent.mkdir(parents=True)
        path.write_bytes(upload.getbuffer())
        paths.append(str(path))
    return paths


def upload_folder() -> Path:
    (state.workspace() / "uploads").mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(dir=state.workspace() / "uploads"))


def allowed_paths() -> list[Path] | None:
    folders = access.readable_folders()
    return None if folders is None else [Path(folder) for folder in folders]


def _preview(uploads: list[Any], typed: str, options: ImportOptions) -> tuple[pa.Table, dict[str, str]] | None:
    """The first file's first rows, read once for each choice of file and encoding."""
    identity = (uploads[0].file_id if uploads else typed, options.encoding)
    if st.session_state.get("previewed", (None,))[0] != identity:
        with tempfile.TemporaryDirectory() as folder:
            found = (
                files.find_files(save_uploads(uploads[:1], Path(folder)))
                if uploads
                else files.find_files([typed], allowed_paths())
            )
            try:
                one = previews.preview(found[0], options)
                st.session_state["previewed"] = identity, one and (one.rows.slice(0, 5), one.roles)
            except InputError:  # The import will name the cause, or pass over one such file in a folder.
                st.session_state["previewed"] = identity, None
    return st.session_state["previewed"][1]


def _column_picker(rows: pa.Table, found: dict[str, str]) -> list[str]:
    """The roles that the user changed, as ROLE=NAME."""
    st.caption(
        "The first rows of the first table. Check which column holds what; the others are kept as extra columns."
    )
    st.dataframe([{name: str(value)[:120] for name, value in row.items()} for row in rows.to_pylist()], hide_index=True)
    chosen, names = [], ["", *rows.column_names]
    for column, role in zip(st.columns(6) + st.columns(6), ROLES, strict=False):
        title = "HTML" if role == "html" else widgets.title_of(role)
        name = column.selectbox(
            title, names, names.index(found.get(role, "")), lambda one: one or "None", f"role:{role}:{names}"
        )
        chosen += [f"{role}={name}"] * (name != found.get(role, ""))
    return chosen


def own_files() -> None:
    left, right = st.columns(2)
    uploads = left.file_uploader("Upload files", accept_multiple_files=True)
    typed = (
        right.text_input(
            "Or a file, folder or pattern on this machine",
            placeholder="~/crawls/*.warc.gz",
            disabled=access.readable_folders() == [],
        )
        .strip()
        .strip("\"'")
    )
    current = state.store().name
    suggested = DEFAULT_CORPUS if current in EXAMPLES else current
    name = right.text_input("Into the corpus", suggested, help="A new name makes a new corpus.").strip()
    st.caption(
        "WARC, ARC, WET, WAT and WACZ; folders or archives of HTML or text; CSV, Excel, JSON and Parquet; link lists."
    )
    with st.expander("Dates and encoding"):
        options = forms.fields(ImportOptions, "captured_at", "date_order", "encoding")
    try:
        Store(state.workspace(), name)
        if (uploads or typed) and (previewed := _preview(uploads, typed, ImportOptions(**options))):
            options["column"] = _column_picker(*previewed)
    except InputError as error:
        st.error(plain(error))
        return
    if st.button("Import", type="primary", disabled=not (uploads or typed)):
        folder = upload_folder()
        given = {"paths": [typed] if typed else [], "uploaded": save_uploads(uploads, folder)}
        allowed = access.readable_folders()
        waiting.start("Import", "import", name, **given, allowed=allowed, options=options, uploads=str(folder))
        state.choose_corpus(name)
        state.go_to("add_data")
        st.rerun()


def welcome() -> None:
    """What an empty corpus shows: the job that is filling it, or the ways to fill it."""
    ticket = waiting.latest(*ACTIONS, "crawl")
    if ticket and ticket.status in jobs.ACTIVE:
        waiting.watch(ticket, "welcome", lambda: bool(state.store().snapshot().imports))
        return
    waiting.outcome(ticket, "welcome")
    examples()
    st.subheader("Your own pages", anchor=False)
    own_files()
    st.page_link(
        "pages/collect.py", label="No pages yet? Collect them from Common Crawl", icon=":material/travel_explore:"
    )
