"""Who links to a page, a path or a site, and what is linked to most."""

import streamlit as st

from crawlscope import urls
from crawlscope.explore import links, pages
from crawlscope.explore.view import View
from crawlscope.ui import charts, forms, state, text, waiting, widgets

DRAWN = 12


def offer(label: str, addresses: list[str]) -> None:
    widgets.chips(label, addresses, "links", "suggestions")


def look_up(view: View) -> None:
    url = st.text_input(
        "URL", placeholder="Any spelling, such as example.com/page", live=True, **state.addressed("url")
    )
    with st.container(horizontal=True, vertical_alignment="center", gap="large"):
        names = {"page": "This page", "prefix": "Under this path", "site": "Whole site"}
        scope = (
            st.segmented_control(
                "Scope",
                links.SCOPES,
                required=True,
                format_func=names.__getitem__,
                label_visibility="collapsed",
                **state.addressed("scope", "page", links.SCOPES),
            )
            or "page"
        )
        hidden = st.toggle("Hide links from the same site", **state.addressed("hide", False))
    if urls.page_key(url) is None:
        offer("Or try the most referenced", links.most_referenced(view, limit=5)["url"].to_pylist())
        return
    total = (first := links.referrers(view, url, scope, widgets.PAGE_ROWS, 0, True, not hidden)).total
    if not first.known:
        st.info(text.plain(f"Never seen: no imported page is or links to {first.target}. {links.ONLY_IMPORTED}"))
        offer("Addresses that start like it", links.suggestions(view, url))
        return
    if not total:
        st.info(
            text.plain(f"{first.target} is known, with no referrers{' on other sites' * hidden}. {links.ONLY_IMPORTED}")
        )
    else:
        offset = widgets.paging(total, "referrer" if scope == "page" else "link", "referrers")
        rows = (
            links.referrers(view, url, scope, widgets.PAGE_ROWS, offset, True, not hidden).rows
            if offset
            else first.rows
        )
        rows = pages.described(view, links.with_topics(view, rows), ("labels",))
        filled = [
            name
            for name in ("anchor", "via", "labels", "topic")
            if name in rows.column_names and any(rows[name].to_pylist())
        ]
        shown = rows.select(["referrer", *["target"] * (scope != "page" or "via" in filled), *filled])
        widgets.table(
            shown,
            "referrers",
            lambda: links.referrers(view, url, scope, 0, 0, True, not hidden).rows.drop_columns("page"),
            view if "topic" in filled else None,
            8,
        )
        st.caption(
            links.ONLY_IMPORTED + " Those with a “via” arrive through another address of this page." * ("via" in filled)
        )
    if scope == "page":
        st.subheader("Neighbourhood", anchor=False)
        targets = links.outgoing(view, url, DRAWN)[1]["target"].to_pylist()
        widgets.chart(
            charts.neighbourhood(first.target, first.rows["referrer"][:DRAWN].to_pylist(), targets),
            "neighbourhood",
            "links",
        )
        st.button("Open this page", icon=":material/article:", on_click=state.go, args=("url", first.target))


def most_referenced(view: View) -> None:
    orders = ("referrers", "from_other_sites", "pagerank")
    by = (
        st.segmented_control(
            "Rank pages by",
            orders,
            required=True,
            format_func=widgets.title_of,
            **state.addressed("by", orders[0], orders),
        )
        or orders[0]
    )
    widgets.table(
        links.most_referenced(view, by, 200).drop_columns("site"),
        "ranks",
        lambda: links.most_referenced(view, by),
        most=8,
    )
    st.subheader("Sites", anchor=False)
    widgets.table(
        view.sorted("ranks", "sites").rows(range(200)), "site-ranks", lambda: view.get("ranks").table("sites"), most=8
    )
    st.caption("A page's link to itself counts in no ranking, and links within a site count only for its PageRank.")


def new_seeds(view: View) -> None:
    with st.sidebar:
        forms.settings("positive")
    if not view.settings.positive:
        st.info(
            "Choose a positive label in the sidebar. Seeds are the sites that its pages link to and the corpus lacks."
        )
    elif waiting.need("classifier", view=view, keep_last=False):
        st.caption(
            "Sites that the corpus lacks, linked from pages that the classifier accepts. The download is a "
            "seed list for Common Crawl."
        )
        widgets.table(links.new_seeds(view, 200), "seeds", lambda: links.new_seeds(view))


widgets.heading("Links", "Who links to whom?")
shown = waiting.require("catalog", "links", "ranks")
summary = shown.get("links").summary
with st.container(horizontal=True, vertical_alignment="center"):
    tab = widgets.tabs("Look up", "Most referenced", "New seeds")
    st.caption(f"{text.counted(summary['links'], 'link')} to {text.counted(summary['targets'], 'target')}")
{"Look up": look_up, "Most referenced": most_referenced, "New seeds": new_seeds}[tab](shown)
