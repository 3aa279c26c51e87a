"""One word: its topics, related words, spread and uses."""

import streamlit as st

from crawlscope.explore import topics, words
from crawlscope.ui import charts, state, text, waiting, widgets

widgets.heading("Word", "Where is a word used, and what goes with it?")
typed = st.text_input(
    "Word", placeholder="Type a word and press Enter", label_visibility="collapsed", **state.addressed("word")
)
view = waiting.require(*words.STEPS)
if not typed.strip():
    if fitted := view.peek("topics"):
        widgets.chips(
            "Or try one from the topics",
            [terms[0] for terms in fitted.table("topics")["terms"].to_pylist()[:20]],
            "term",
            "tries",
        )
    st.stop()

word = words.look_up(view, typed)
if word.reason:
    st.info(text.plain(f"“{word.term}” is not in the vocabulary. {word.reason}"))
    widgets.chips("Near matches", word.near, "term", "near")
if word.counts is None:
    st.stop()
counts = {"Sites": word.counts["sites"]} if view.get("selection").summary["unit"] == "site" else {}
widgets.metrics(counts | {"Pages": word.counts["pages"], "Uses": word.counts["count"]}, {"Pages": "Copies count once."})
widgets.chips("Related words", words.related(view, word.term), "term", "related")

by_label, by_site = words.spread(view, word.term, 8)
of_topics, of_labels, of_sites = st.columns(3, gap="medium")
with of_topics:
    st.subheader("Topics", anchor=False)
    if fitted_view := waiting.need("topics", view=view, keep_last=False):
        if len(shares := topics.of_term(fitted_view, word.term)[:8]):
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
for place, row in enumerate(words.in_context(view, word.term)):
    with st.container(gap=None):
        st.button(
            f":primary[{text.plain(row['url'][:120])}]",
            key=f"context:{place}",
            type="tertiary",
            on_click=state.go,
            args=("url", row["url"]),
        )
        text.marked(zip(("", "found", ""), row["snippet"], strict=True))
st.page_link(
    "pages/search.py", label="All pages with this word", icon=":material/search:", query_params={"words": word.term}
)
