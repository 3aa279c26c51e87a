"""The dashboard's entry point: `streamlit run app.py`, or `crawlscope app`."""

import streamlit as st

from crawlscope.api import explain
from crawlscope.ui import access, confirming, sidebar, state, waiting
from crawlscope.ui.text import plain

SECTIONS = {
    "Collect": {"add_data": ("Add data", "upload"), "collect": ("Common Crawl", "travel_explore")},
    "Understand": {
        "overview": ("Overview", "dashboard"),
        "vocabulary": ("Vocabulary", "abc"),
        "features": ("Features", "bar_chart"),
        "history": ("History", "history"),
    },
    "Model": {"classifier": ("Classifier", "forest"), "topics": ("Topics", "bubble_chart")},
    "Explore": {
        "word": ("Word", "match_word"),
        "search": ("Search", "search"),
        "page": ("Page", "article"),
        "links": ("Links", "link"),
    },
    "Manage": {"runs": ("Runs", "compare"), "jobs": ("Jobs", "account_tree"), "storage": ("Storage", "database")},
}
STYLE = "<style>.stMainBlockContainer { padding: 4rem 2.5rem 3rem } h1 { padding: 0 !important }</style>"


def main() -> None:
    # The browser would fetch a page's own icon for its tab from Google, unless one is set first.
    st.set_page_config(layout="wide", page_icon="🔭", initial_sidebar_state="expanded")
    access.require_sign_in()
    sections = {
        section: [
            st.Page(f"pages/{name}.py", title=title, icon=f":material/{icon}:", default=name == "overview")
            for name, (title, icon) in pages.items()
        ]
        for section, pages in SECTIONS.items()
    }
    page = st.navigation(sections, position="top")
    state.follow()
    state.start_run()
    st.session_state["page"] = page.title
    if page.url_path != "storage":
        confirming.forget_outcome()
    st.html(STYLE)
    try:
        st.sidebar.header("Crawlscope", anchor=False)
        sidebar.show()
        with waiting.showing():
            page.run()
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        st.error(plain(message))


app = st.App(main, lifespan=access.lifespan, middleware=access.MIDDLEWARE)
