"""What changed: in the corpus between two dates, and in one page between two captures."""

from datetime import date
from functools import partial

import streamlit as st

from crawlscope.api import Changes, View
from crawlscope.ui import charts, state, text, waiting, widgets

CONTEXT_WORDS = 25


def shortened(piece: str) -> str:
    words = piece.split(" ")
    return (
        piece
        if len(words) <= 3 * CONTEXT_WORDS
        else " ".join([*words[:CONTEXT_WORDS], "\n[…]\n", *words[-CONTEXT_WORDS:]])
    )


def one_page(view: View) -> None:
    url = st.text_input("URL", placeholder="Type an address and press Enter", **state.addressed("url"))
    if not url.strip():
        return
    rows = view.history(url)
    if not len(rows):
        st.info("The corpus has no capture of this page up to this date.")
        return
    widgets.table(rows.select(["captured_at", "changed", "kind", "status", "location", "import"]), "timeline", most=6)
    listed = rows.to_pylist()
    if len(listed) < 2:
        st.caption("With a second capture, you can compare their texts here.")
        return
    names = [f"{number}: {row['captured_at'] or 'undated'}" for number, row in enumerate(listed, 1)]
    names = [f"{name} (gone)" if row["kind"] == "gone" else name for name, row in zip(names, listed, strict=True)]
    last_change = max((place for place, row in enumerate(listed) if row["changed"] and place), default=len(listed) - 1)
    sides = zip(st.columns(2), ("From", "To"), (last_change - 1, last_change), strict=True)
    chosen = [column.selectbox(title, range(len(names)), start, names.__getitem__) for column, title, start in sides]
    pieces = view.compare_captures(url, chosen[0] + 1, chosen[1] + 1)
    if all(kind == "same" for kind, _ in pieces):
        st.info("The two captures have the same text.")
        return
    with st.container(border=True):
        text.marked(((kind, shortened(piece) if kind == "same" else piece) for kind, piece in pieces), " ")


def two_dates(view: View) -> None:
    if view.capture_days is None or len(set(view.capture_days)) == 1:
        st.info(
            "Comparing needs captures from two dates. Import another crawl, or give an undated file its date "
            "as you import it."
        )
        return
    first, last = view.capture_days
    end, saved = view.as_of_day or last, state.view().settings.spelled()["since"]
    start = date.fromisoformat(saved) if saved else first + (end - first) / 2
    start = min(start, end)
    left, right = st.columns(2)
    since = left.date_input(
        "From",
        start,
        min(first, start),
        end,
        key="since",
        format="YYYY-MM-DD",
        on_change=lambda: state.save(since=st.session_state["since"].isoformat()),
    )
    right.text_input(
        "To", end.isoformat(), disabled=True, help="The as-of date in the sidebar, or else the newest capture."
    )
    with waiting.part("changes", view.changed(since=since.isoformat())) as compared:
        differences(compared)


def differences(view: View) -> None:
    result = view.get(Changes)
    pages, links = result.pages, result.links
    counts = {} if pages is None else {f"Pages {name}": pages.get(name, 0) for name in ("added", "gone", "changed")}
    widgets.metrics(
        counts | ({} if links is None else {f"Links {name}": links.get(name, 0) for name in ("gained", "lost")}),
        {"Pages gone": "Seen as 404 or 410. A page that was only not seen again is not gone."},
    )
    if pages is not None:
        for column, change in zip(st.columns(2, gap="large"), ("rising", "falling"), strict=True):
            top = view.changes("terms", change, 10).to_pydict()
            with column:
                st.subheader(f"{change.capitalize()} terms", anchor=False)
                shares = {"After": top["share_after"], "Before": top["share_before"]}
                widgets.chart(charts.bars(top["term"], shares, "Share of pages", ".0%"), change, "term")
        widgets.downloads(partial(view.changes, "terms"), "term-changes")
    for name, changes in (("pages", pages), ("links", links)):
        if changes:
            kind = st.segmented_control(
                name.capitalize(),
                list(changes),
                default=next(iter(changes)),
                required=True,
                key=f"{name}:{list(changes)}",
            )
            shown = view.changes(name, kind, 200).select(["url"] if name == "pages" else ["target", "referrer"])
            widgets.table(shown, f"{name}-changes", partial(view.changes, name), most=6)


def topic_shares(view: View) -> None:
    rows, titles = view.topic_shares(), view.topic_titles()
    if len(rows) < 2 * len(titles):
        st.info("Shares over time need captures from two dates. Import another crawl.")
        return
    shares = rows["share"].to_numpy().reshape(-1, len(titles))
    moved = (shares.max(0) - shares.min(0)).argsort()[::-1][:6] + 1
    chosen = st.multiselect(
        "Topics", list(titles), moved.tolist(), titles.__getitem__, help="At first, those that moved most."
    )
    series = {titles[topic]: shares[:, topic - 1].tolist() for topic in chosen}
    widgets.chart(
        charts.lines(
            rows["date"].to_pylist()[:: len(titles)],
            series,
            "",
            "Mean share of a page",
            yaxis={"tickformat": ".1%"},
            height=440,
        ),
        "shares",
    )
    st.caption("One model, the Topics page's, applied to all pages that were live at each date.")
    widgets.downloads(lambda: rows, "topic-shares")


widgets.heading("History", "What changed between crawls?")
shown = waiting.view(keep_last=True)
views = {"Two dates": two_dates, "Topics over time": topic_shares, "One page": one_page}
views[widgets.tabs(*views)](shown)
