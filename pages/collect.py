"""From a directory to a corpus through Common Crawl, and from a classifier to a larger one."""

from typing import Any

import pyarrow as pa
import streamlit as st

from crawlscope.api import DEFAULT_CORPUS, Classifier, Corpus, CrawlOptions, Directory, Estimate, Service, find_files
from crawlscope.ui import access, charts, forms, importing, state, waiting, widgets
from crawlscope.ui.text import counted, plain


def service() -> dict[str, Any]:
    """On a network, visitors do not choose which hosts this machine asks."""
    with st.sidebar.expander("Crawl and mirror"):
        values = forms.fields(Service, "crawl", "contact", saved=state.corpus().crawl_options())
        return values | forms.fields(
            Service,
            "data_url",
            "index_url",
            "pause",
            saved=state.corpus().crawl_options(),
            disabled=access.on_network(),
        )


def read_directory(source: str, upload: Any = None) -> None:
    folder = state.workspace().upload_folder()
    source = importing.save_uploads([upload], folder)[0] if upload else source
    waiting.start("Reading the directory", "directory", source=source, uploads=str(folder))


def choose_directory() -> Directory | None:
    known = state.workspace().directories()
    with st.expander("Read a directory", expanded=not known):
        left, right = st.columns(2)
        upload = left.file_uploader("Upload Curlie's or DMOZ's dump, a table of URL and label, or a list of URLs")
        typed = right.text_input("Or a file on this machine", disabled=access.readable_folders() == []).strip()
        with right.container(horizontal=True):
            if st.button("Read it", type="primary", disabled=not (upload or typed)):
                read_directory("" if upload else str(find_files([typed], access.readable_folders())[0].file), upload)
            st.button("Download Curlie (200 MB)", on_click=read_directory, args=("curlie",))
    newest = waiting.outcome(waiting.latest("directory", any_corpus=True), "directory")
    if not known:
        return None
    named = {str(one.folder): one for one in known}
    start = list(named).index(newest) if newest in named else 0
    chosen = named[
        st.selectbox(
            "Directory",
            list(named),
            start,
            lambda key: f"{named[key].name} ({counted(named[key].listings, 'listing')})",
        )
    ]
    if chosen.attribution:
        st.caption(chosen.attribution)
    return chosen


def categories(chosen: Directory) -> dict[str, list[str]]:
    left, right = st.columns(2, gap="large")
    under, search = st.session_state.get("under", ""), left.text_input("Find a category", live=True)
    rows = chosen.categories(under, search)
    with left:
        if under and not search:
            st.button(
                plain(f"Up from {under}"),
                icon=":material/arrow_upward:",
                type="tertiary",
                on_click=st.session_state.__setitem__,
                args=("under", under.rpartition("/")[0]),
            )
        descend = st.column_config.ButtonColumn(
            "Category ›",
            type="tertiary",
            alignment="left",
            key="descend",
            on_click=lambda: st.session_state.update(under=st.session_state["descend"].label),
        )
        st.dataframe(
            rows,
            hide_index=True,
            height=250,
            column_config={
                "category": descend,
                "listings": st.column_config.NumberColumn("Listings", format="localized"),
            },
        )
    offered = [name for name in (under, *rows["category"].to_pylist()) if name]
    with right:
        return forms.fields(
            CrawlOptions, "positive", "negative", "exclude", saved=state.corpus().crawl_options(), options=offered
        )


def account() -> None:
    if (found := state.corpus().last_crawl()) is None:
        return
    st.subheader(f"What became of the seeds in {found.crawl}", anchor=False)
    left, right = st.columns([2, 3], gap="large")
    with left:
        widgets.chart(charts.funnel(found.funnel), "funnel")
    with right:
        widgets.table(pa.Table.from_pylist(found.losses), "losses", most=7)
    st.caption(
        plain(
            f"Language kept: {found.language or 'any'}. {found.downloaded:,} pages downloaded, "
            f"{found.unchanged:,} known by their digest, {found.gone:,} gone. {found.attribution}"
        )
    )
    with st.expander("Every seed"):
        seeds = state.corpus().last_seeds()
        widgets.table(seeds[:2_000], "seeds", lambda: seeds)
    if found.funnel["usable"]:
        st.page_link(
            "pages/topics.py",
            label="See the topics that set the classes apart",
            icon=":material/arrow_forward:",
            query_params={"tab": "By label"},
        )


def from_directory() -> None:
    with st.sidebar:
        options = forms.fields(
            CrawlOptions,
            "seeds_per_class",
            "pages_per_seed",
            "scope",
            "page_language",
            "seed",
            saved=state.corpus().crawl_options(),
        )
    options |= service()
    if chosen := choose_directory():
        options |= categories(chosen)
        wanted = CrawlOptions(**options)
        st.info(
            str(Estimate.of(chosen.most_seeds(wanted.positive, wanted.seeds_per_class), wanted)),
            icon=":material/schedule:",
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            current = state.corpus().name
            name = st.text_input(
                "Into the corpus", DEFAULT_CORPUS if current in importing.EXAMPLES else current, width=260
            ).strip()
            if st.button(
                "Collect", type="primary", help="If a crawl was stopped, this carries on and fetches nothing twice."
            ):
                corpus = Corpus(name)
                corpus.save_crawl_options(**options)
                corpus.save_settings(positive=options["positive"])
                waiting.start("Common Crawl", "crawl", name, directory=str(chosen.folder), options=options)
                state.choose_corpus(name)
                st.rerun()
            if state.view().imports and st.button(
                plain(f"Only label the pages of {current}"), help="Each page takes its most specific listing."
            ):
                waiting.start("Labelling", "label_from", directory=str(chosen.folder))
        if labelled := waiting.outcome(waiting.latest("label_from"), "label_from"):
            st.success(f"Labelled {counted(labelled, 'page')}.")
    waiting.outcome(waiting.latest("crawl"), "crawl")
    account()


def open_topics(name: str) -> None:
    state.choose_corpus(name)
    state.go_to("topics")


def classify() -> None:
    with st.sidebar:
        forms.settings("positive", "model", "threshold")
    options: dict[str, Any] = {"service": service(), "allowed": access.readable_folders()}
    if not state.view().settings.positive:
        st.info("First train a classifier on a labelled corpus: choose its positive label in the sidebar.")
        return
    view = waiting.view()
    view.get(Classifier)
    left, right = st.columns(2, gap="large")
    typed = left.text_input(
        "A folder or pattern of WARC or WET files", disabled=access.readable_folders() == []
    ).strip()
    n_files = right.number_input(
        "Or so many files of Common Crawl", 0, 100_000, 0, help="A WET file is about 100 MB, and a WARC file 1 GB."
    )
    kind = right.radio(
        "Kind of file",
        ["wet", "warc"],
        format_func={"wet": "WET: text only", "warc": "WARC: pages with links"}.__getitem__,
        horizontal=True,
    )
    into = left.text_input("Keep accepted pages in the corpus", f"{state.corpus().name} accepted").strip()
    options |= view.settings.changed() | {"crawl_files": 0 if typed else n_files, "kind": kind}
    with st.container(horizontal=True):
        for title, target in (("Preview", ""), ("Classify everything", into)):
            if st.button(title, type="secondary" if target else "primary", disabled=not (typed or n_files)):
                waiting.start(
                    title,
                    "sift",
                    paths=[typed] if typed else [],
                    options=options | {"into": target},
                    imports=view.imports,
                )
    job = waiting.latest("sift")
    if job and (found := waiting.outcome(job, "sift")):
        widgets.metrics(
            {
                "Pages scored": found["scored"],
                "Accepted": found["accepted"],
                "Acceptance rate": f"{found['accepted'] / max(found['scored'], 1):.1%}",
                "Threshold": found["threshold"],
            }
        )
        if found["examples"]:
            widgets.table(
                pa.Table.from_pylist(found["examples"]).rename_columns(["address", "score", "text"]), "accepted"
            )
        if (name := job.arguments["options"]["into"]) and found["accepted"]:
            st.button(plain(f"Fit topics on {name}"), on_click=open_topics, args=(name,))


widgets.heading(
    "Common Crawl",
    "Turn a directory of labelled sites into a corpus, or keep the part of a crawl that a classifier accepts.",
)
if widgets.tabs("From a directory", "Classify a crawl") == "From a directory":
    from_directory()
else:
    classify()
