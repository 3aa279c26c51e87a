"""Who links to a page, a path or a site, and what is linked to most."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from crawlscope.api import ONLY_IMPORTED, PAGE_ORDERS, SCOPES, LinkIndex, Referrers, View, page_key
from crawlscope.ui import charts, forms, state, text, waiting, widgets

DRAWN = 12


def offer(label: str, addresses: list[str]) -> None:
    widgets.chips(label, addresses, "links", "suggestions")


def listing(view: View, found: Referrers, key: str, with_targets: bool, whole: Callable[[], Referrers]) -> None:
    rows = view.describe_referrers(found)
    filled = [
        name
        for name in ("anchor", "via", "labels", "topic")
        if name in rows.column_names and any(rows[name].to_pylist())
    ]
    shown = rows.select(["referrer", "target", *filled] if with_targets else ["referrer", *filled])
    widgets.table(shown, key, lambda: whole().rows.drop_columns("page"), view if "topic" in filled else None, 8)


def look_up(view: View) -> None:
    url = st.text_input(
        "URL", placeholder="Any spelling, such as example.com/page", live=True, **state.addressed("url")
    )
    with st.container(horizontal=True, vertical_alignment="center", gap="large"):
        names = {"page": "This page", "prefix": "Under this path", "site": "Whole site"}
        scope = (
            st.segmented_control(
                "Scope",
                SCOPES,
                required=True,
                format_func=names.__getitem__,
                label_visibility="collapsed",
                **state.addressed("scope", "page", SCOPES),
            )
            or "page"
        )
        hidden = st.toggle("Hide links from the same site", **state.addressed("hide", False))
    if page_key(url) is None:
        offer("Or try the most referenced", view.ranks(limit=5)["url"].to_pylist())
        return
    referrers = partial(view.referrers, url, scope, same_site=not hidden)
    first = referrers(widgets.PAGE_ROWS)
    others = referrers(widgets.PAGE_ROWS, first.total, indirect=True)
    if not others.known:
        st.info(text.plain(f"Never seen: no imported page is or links to {first.target}. {ONLY_IMPORTED}"))
        offer("Addresses that start like it", view.urls_starting(url))
        return
    if first.total:
        offset = widgets.paging(first.total, "referrer" if scope == "page" else "link", "referrers")
        shown = referrers(widgets.PAGE_ROWS, offset) if offset else first
        listing(view, shown, "referrers", scope != "page", referrers)
        st.caption(ONLY_IMPORTED)
    else:
        lack = "no referrers on other sites" if hidden else "no referrers"
        st.info(text.plain(f"{first.target} is known, with {lack}. {ONLY_IMPORTED}"))
    if others.total > first.total:
        st.markdown(
            f"**{text.counted(others.total - first.total, 'more link')}**, through another address of this page"
        )
        listing(view, others, "indirect", True, partial(referrers, 0, first.total, indirect=True))
    if scope == "page":
        st.subheader("Neighbourhood", anchor=False)
        targets = view.links_out(url, DRAWN)[1]["target"].to_pylist()
        widgets.chart(
            charts.neighbourhood(first.target, first.rows["referrer"][:DRAWN].to_pylist(), targets),
            "neighbourhood",
            "links",
        )
        st.button("Open this page", icon=":material/article:", on_click=state.go, args=("url", first.target))


def most_referenced(view: View) -> None:
    by = (
        st.segmented_control(
            "Rank pages by",
            PAGE_ORDERS,
            required=True,
            format_func=widgets.title_of,
            **state.addressed("by", PAGE_ORDERS[0], PAGE_ORDERS),
        )
        or PAGE_ORDERS[0]
    )
    widgets.table(
        view.ranks(by, 200).drop_columns("site"),
        "ranks",
        lambda: view.ranks(by),
        most=8,
    )
    st.subheader("Sites", anchor=False)
    widgets.table(
        view.site_ranks(200),
        "site-ranks",
        view.site_ranks,
        most=8,
    )
    st.caption("A page's link to itself counts in no ranking, and links within a site count only for its PageRank.")


def new_seeds(view: View) -> None:
    with st.sidebar:
        forms.settings("positive")
    if not view.settings.positive:
        st.info(
            "Choose a positive label in the sidebar. Seeds are the sites that its pages link to and the corpus lacks."
        )
    else:
        st.caption(
            "Sites that the corpus lacks, linked from pages that the classifier accepts. The download is a "
            "seed list for Common Crawl."
        )
        widgets.table(view.new_seeds(200), "seeds", lambda: view.new_seeds())


widgets.heading("Links", "Who links to whom?")
shown = waiting.view()
index = shown.get(LinkIndex)
with st.container(horizontal=True, vertical_alignment="center"):
    tab = widgets.tabs("Look up", "Most referenced", "New seeds")
    st.caption(f"{text.counted(index.links, 'link')} to {text.counted(index.targets, 'target')}")
{"Look up": look_up, "Most referenced": most_referenced, "New seeds": new_seeds}[tab](shown)
