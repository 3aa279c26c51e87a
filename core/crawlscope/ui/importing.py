"""The form that adds an example or the user's own files."""

from pathlib import Path
from typing import Any

import streamlit as st

from crawlscope.api import DEFAULT_CORPUS, FORMATS, Corpus, ImportOptions, InputError
from crawlscope.ui import access, chosen_files, forms, import_report, state, waiting
from crawlscope.ui.form_wording import reworded, reworded_job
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
    paths = [folder / name for name in chosen_files.upload_names(uploads)]
    for upload, path in zip(uploads, paths, strict=True):
        path.write_bytes(upload.getbuffer())
    return [str(path) for path in paths]


def own_files() -> None:
    """The import form, with the progress or the result of the corpus's last import below its button."""
    turn = st.session_state.setdefault("import_turn", 0)  # In the widgets' keys, so that each import empties them.
    left, right = st.columns(2)
    uploads = left.file_uploader("Upload files", accept_multiple_files=True, key=f"uploads:{turn}")
    typed = right.text_input(
        "Or a file, folder or pattern on this machine",
        placeholder="~/crawls/*.warc.gz",
        disabled=access.readable_folders() == [],
        key=f"path:{turn}",
    )
    typed = typed.strip().strip("\"'")
    current = state.corpus().name
    suggested = DEFAULT_CORPUS if current in EXAMPLES else current
    name = right.text_input("Into the corpus", suggested, help="A new name makes a new corpus.").strip()
    with right:
        base_url = forms.widget("base_url", ImportOptions.rules()["base_url"], key=f"base_url:{turn}")
    left.caption(f"Files or folders of: {'; '.join(one.title for one in FORMATS)}.")
    with st.expander("Dates and encoding"):
        options = forms.fields(ImportOptions, "captured_at", "date_order", "encoding") | {"base_url": base_url}
    is_ready = bool(uploads or typed)
    with st.container():
        try:
            Corpus(name)  # Raises if that cannot name a corpus.
            options["column"] = chosen_files.show(uploads, typed, access.readable_folders(), ImportOptions(**options))
        except InputError as error:
            st.error(plain(reworded(str(error))))
            is_ready = False
    if st.button("Import", type="primary", disabled=not is_ready) and is_ready:
        _start_import(name, uploads, typed, options)
    with st.container():
        _last_import()


def _start_import(corpus: str, uploads: list[Any], typed: str, options: dict[str, Any]) -> None:
    folder = state.workspace().upload_folder()
    given = {"paths": [typed] if typed else [], "uploaded": save_uploads(uploads, folder)}
    allowed = access.readable_folders()
    waiting.start("Import", "import", corpus, **given, allowed=allowed, options=options, uploads=str(folder))
    st.session_state["import_turn"] += 1
    state.choose_corpus(corpus)
    state.go_to("add_data")
    st.rerun()


def _last_import() -> None:
    if (job := waiting.latest("import")) and (imported := waiting.outcome(reworded_job(job), "import")):
        import_report.report(imported)


def welcome() -> None:
    """What an empty corpus shows: the job that is filling it, or the ways to fill it."""
    job = waiting.latest(*ACTIONS, "crawl")
    if job and job.is_active:
        waiting.watch(job, "welcome", lambda: bool(state.corpus().import_ids()))
        return
    if job and job.action != "import":  # The form shows how its own job ended.
        waiting.outcome(job, "welcome")
    examples()
    st.subheader("Your own pages", anchor=False)
    own_files()
    st.page_link(
        "pages/collect.py", label="No pages yet? Collect them from Common Crawl", icon=":material/travel_explore:"
    )
