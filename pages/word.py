"""One word: its topics, related words, spread and uses."""

import streamlit as st

from crawlscope.api import Selection, Topics
from crawlscope.ui import charts, state, text, waiting, widgets

widgets.heading("Word", "Where is a word used, and what goes with it?")
typed = st.text_input(
    "Word", placeholder="Type a word and press Enter", label_visibility="collapsed", **state.addressed("word")
)
view = waiting.view()
if not typed.strip():
    if fitted := view.peek(Topics):
        widgets.chips(
            "Or try one from the topics",
            [terms[0] for terms in fitted.topics_table.read()["terms"].to_pylist()[:20]],
            "term",
            "tries",
        )
    st.stop()

word = view.word(typed)
if word.reason:
    st.info(text.plain(f"“{word.term}” is not in the vocabulary. {word.reason}"))
    widgets.chips("Near matches", word.near, "term", "near")
if word.counts is None:
    st.stop()
counts = {"Sites": word.counts.sites} if view.get(Selection).unit == "site" else {}
widgets.metrics(counts | {"Pages": word.counts.pages, "Uses": word.counts.count}, {"Pages": "Copies count once."})
company = view.word_company(word.term, 8)
widgets.chips("Related words", company.related, "term", "related")

by_label, by_site = company.labels, company.sites
of_topics, of_labels, of_sites = st.columns(3, gap="medium")
with of_topics:
    st.subheader("Topics", anchor=False)
    with waiting.part("topics", view) as fitted_view:
        if len(shares := fitted_view.topics_of_word(word.term)[:8]):
            widgets.chart(charts.column_bars(shares, "name", "share", "Share of its uses", ".0%"), "topics", "topic")
        else:
            st.caption("The topics leave it out: it is a stop word, or on too many or too few pages.")
with of_labels:
    st.subheader("Labels", anchor=False)
    if len(by_label):
        widgets.chart(
            charts.column_bars(by_label, "label", "share", "Share of the label's pages", ".1%"), "labels", "label"
        )
    else:
        st.caption("No page with it has a label.")
with of_sites:
    st.subheader("Sites", anchor=False)
    if len(by_site):
        widgets.chart(charts.column_bars(by_site, "site", "pages", "Pages"), "sites", "site")
    else:
        st.caption("Its pages have no web addresses.")

st.subheader("In context", anchor=False)
for place, use in enumerate(view.word_in_context(word.term)):
    with st.container(gap=None):
        st.button(
            f":primary[{text.plain(use.url[:120])}]",
            key=f"context:{place}",
            type="tertiary",
            on_click=state.go,
            args=("url", use.url),
        )
        text.marked([("", use.before), ("found", use.word), ("", use.after)])
st.page_link(
    "pages/search.py", label="All pages with this word", icon=":material/search:", query_params={"words": word.term}
)
