"""One page: its text, labels, topics, prediction, similar pages and links."""

import streamlit as st

from crawlscope.explore import labelling, links, pages, predictions, topics
from crawlscope.store import times
from crawlscope.ui import charts, scoring, state, text, waiting, widgets

SHOWN_CHARS = 50_000

widgets.heading("Page", "Everything that is known of one page.")
url = st.text_input(
    "URL", placeholder="Type an address and press Enter", label_visibility="collapsed", **state.addressed("url")
)
view = waiting.require("catalog")
if not url.strip():
    widgets.chips(
        "Or try one", view.sorted("catalog", "pages").rows(range(4), ["url"])["url"].to_pylist(), "url", "tries"
    )
    st.stop()

page = pages.one(view, url)
if page is None:
    text.address(url)
    st.info("The corpus does not have this page at this date. It may still be the target of links.")
else:
    st.subheader(text.plain(page["title"] or page["url"]), anchor=False)
    text.address(page["url"])
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        for kind, value in [
            *[("site", page["site"])] * bool(page["site"]),
            *(("label", one) for one in page["labels"]),
        ]:
            icon = ":material/language:" if kind == "site" else ":material/label:"
            st.button(text.plain(value), key=f"{kind}:{value}", icon=icon, on_click=state.go, args=(kind, value))
        with st.popover("Edit labels"), st.form("labels", border=False):
            known = view.get("catalog").table("labels")["label"][:2_000].to_pylist()
            chosen = st.multiselect(
                "Labels", list(dict.fromkeys(page["labels"] + known)), page["labels"], accept_new_options=True
            )
            if st.form_submit_button("Save", type="primary"):
                labelling.set_labels(view, url, chosen)
                st.rerun()
        st.button("History", icon=":material/history:", on_click=state.go, args=("history", page["url"]))
        st.caption(
            text.plain(f"Captured {times.to_day(page['time'])}" if page["time"] else "Undated")
            + (f" · {page['language']}" if page["language"] else "")
        )

if page and page["text"]:
    left, right = st.columns([3, 2], gap="large")
    with left:
        with st.container(height=380):
            text.marked([("", page["text"][:SHOWN_CHARS] + "…" * (len(page["text"]) > SHOWN_CHARS))])
        st.markdown("**Similar pages**")
        if waiting.need("selection", "bag", "totals", "word_index", view=view, keep_last=False):
            widgets.table(pages.similar(view, page).select(["url", "similarity", "title"]), "similar", most=5)
    with right:
        st.markdown("**Topics**")
        if waiting.need("topics", view=view, keep_last=False):
            if len(mixture := topics.of_page(view, page["page"])[:6]):
                widgets.chart(
                    charts.column_bars(mixture, "name", "share", "Share of the page", ".0%"), "mixture", "topic"
                )
            else:
                st.caption("This page is not among those selected, or has none of the topics' terms.")
        if view.allows("classifier") and waiting.need("classifier", view=view, keep_last=False):
            scoring.prediction(predictions.of_text(view, pages.counted_text(view, page), page["url"]))

if view.allows("links") and waiting.need("links", "ranks", view=view, keep_last=False):
    found, (n_out, out) = (
        links.referrers(view, url, limit=widgets.PAGE_ROWS),
        links.outgoing(view, url, widgets.PAGE_ROWS),
    )
    left, right = st.columns(2, gap="large")
    with left:
        st.markdown(f"**{text.counted(found.total, 'referrer')}**")
        widgets.table(
            found.rows.select(["referrer", "anchor"]),
            "in",
            lambda: links.referrers(view, url).rows.select(["referrer", "anchor"]),
            most=6,
        )
        st.button("See all referrers", icon=":material/link:", on_click=state.go, args=("links", url))
    with right:
        st.markdown(f"**{text.counted(n_out, 'link')} out**")
        widgets.table(out, "out", lambda: links.outgoing(view, url)[1], most=6)
