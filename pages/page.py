"""One page: its text, labels, topics, prediction, similar pages and links."""

import streamlit as st

from crawlscope.api import Catalog, Classifier, LinkIndex, View
from crawlscope.ui import charts, scoring, state, text, waiting, widgets

SHOWN_CHARS = 50_000


def links(view: View, url: str) -> None:
    found, (n_out, out) = view.referrers(url, limit=widgets.PAGE_ROWS), view.links_out(url, widgets.PAGE_ROWS)
    left, right = st.columns(2, gap="large")
    with left:
        st.markdown(f"**{text.counted(found.total, 'referrer')}**")
        shown = ["referrer", "anchor"]
        widgets.table(found.rows.select(shown), "in", lambda: view.referrers(url).rows.select(shown), most=6)
        st.button("See all referrers", icon=":material/link:", on_click=state.go, args=("links", url))
    with right:
        st.markdown(f"**{text.counted(n_out, 'link')} out**")
        widgets.table(out, "out", lambda: view.links_out(url)[1], most=6)


widgets.heading("Page", "Everything that is known of one page.")
url = st.text_input(
    "URL", placeholder="Type an address and press Enter", label_visibility="collapsed", **state.addressed("url")
)
view = waiting.view()
if not url.strip():
    widgets.chips(
        "Or try one", view.get(Catalog).pages_table.sorted.rows(range(4), ["url"])["url"].to_pylist(), "url", "tries"
    )
    st.stop()

page = view.page(url)
if page is None:
    text.address(url)
    st.info("The corpus does not have this page at this date. It may still be the target of links.")
else:
    st.subheader(text.plain(page.title or page.url), anchor=False)
    text.address(page.url)
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        if page.site:
            st.button(text.plain(page.site), icon=":material/language:", on_click=state.go, args=("site", page.site))
        for label in page.labels:
            st.button(
                text.plain(label),
                key=f"label:{label}",
                icon=":material/label:",
                on_click=state.go,
                args=("label", label),
            )
        with st.popover("Edit labels"), st.form("labels", border=False):
            known = view.get(Catalog).labels_table.read()["label"][:2_000].to_pylist()
            chosen = st.multiselect(
                "Labels", list(dict.fromkeys(page.labels + known)), page.labels, accept_new_options=True
            )
            if st.form_submit_button("Save", type="primary"):
                state.corpus(imports=view.imports).label(*chosen, url=url, **view.settings.changed())
                st.rerun()
        st.button("History", icon=":material/history:", on_click=state.go, args=("history", page.url))
        facts = [f"Captured {page.captured_on}" if page.captured_on else "Undated", page.language]
        st.caption(text.plain(" · ".join(filter(None, facts))))

if page and page.text:
    left, right = st.columns([3, 2], gap="large")
    with left:
        with st.container(height=380):
            text.marked([("", page.text if len(page.text) <= SHOWN_CHARS else page.text[:SHOWN_CHARS] + "…")])
        st.markdown("**Similar pages**")
        with waiting.part("similar", view) as waited:
            widgets.table(waited.similar_pages(page).select(["url", "similarity", "title"]), "similar", most=5)
    with right:
        st.markdown("**Topics**")
        with waiting.part("topics", view) as waited:
            if len(mixture := waited.topics_of_page(page)[:6]):
                widgets.chart(
                    charts.column_bars(mixture, "name", "share", "Share of the page", ".0%"), "mixture", "topic"
                )
            else:
                st.caption("This page is not among those selected, or has none of the topics' terms.")
        if view.allows(Classifier):
            with waiting.part("prediction", view) as waited:
                scoring.prediction(waited.score_page(page))

if view.allows(LinkIndex):
    with waiting.part("links", view) as waited:
        links(waited, url)
