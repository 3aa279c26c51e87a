"""Searching pages, which is also the view of a site or a label, and labelling what was found."""

from typing import Any

import streamlit as st

from crawlscope.api import Catalog, Classifier, LinkIndex, PageQuery, Topics
from crawlscope.ui import charts, forms, state, waiting, widgets
from crawlscope.ui.text import counted, plain

widgets.heading("Search", "Find pages by words, label, site, path, language, topic or class, and label them.")
with st.sidebar:
    forms.selection()
view = waiting.view()
if view.is_filtered:
    st.caption("Only the pages that pass the filters under “Which pages” are listed.")
catalog, rules = view.get(Catalog), PageQuery.rules()
fitted, classified = view.peek(Topics), view.peek(Classifier)
spelled = view.settings.spelled()
titles = view.topic_titles() if fitted else {number: str(number) for number in range(1, spelled["topics"] + 1)}
choices: dict[str, list[Any]] = {
    "label": ["", *catalog.labels_table.read()["label"][:2_000].to_pylist(), *st.query_params.get_all("label")],
    "in_language": ["", *catalog.languages_table.read()["language"].to_pylist()],
    "topic": [0, *titles],
    "cluster": [0, *range(1, spelled["clusters"] + 1)],
    "predicted": ["", *(classified.names if classified else [])],
}
values: dict[str, Any] = {}
for column, name in zip(st.columns(4) + st.columns(4), rules, strict=True):
    if name in choices:
        options = list(dict.fromkeys(choices[name]))
        names = {one: titles[one] if name == "topic" and one else str(one or "Any") for one in options}
        bound = state.addressed(name, options[0], options)
        values[name] = column.selectbox(
            rules[name].title, options, 0, names.__getitem__, help=rules[name].help, **bound
        )
    else:
        values[name] = column.text_input(rules[name].title, help=rules[name].help, **state.addressed(name))
query = PageQuery(**values)
total = view.count_pages(query)
offset = widgets.paging(total, "page", "search")
found = view.find_pages(query, widgets.PAGE_ROWS, offset).drop_columns("captured_at")
widgets.table(found, "pages", lambda: view.find_pages(query), most=10)
if query.site and view.allows(LinkIndex):
    st.page_link(
        "pages/links.py",
        label="Who links to this site",
        icon=":material/link:",
        query_params={"url": query.site, "scope": "site"},
    )
if query.label and st.button(plain(f"What sets {query.label} apart?")):
    state.save(positive=[query.label])
    state.go_to("features")
    st.rerun()
if fitted and total and query.changed() and len(shares := view.main_topics(query)):
    st.markdown("**Their main topics**")
    widgets.chart(
        charts.bars(
            [titles[topic] for topic in shares["topic"].to_pylist()], {"Pages": shares["pages"].to_pylist()}, "Pages"
        ),
        "main",
        "topic",
    )

if total and query.changed():
    with st.form("rule"):
        st.markdown(f"**Label these {counted(total, 'page')}**")
        left, right = st.columns(2)
        label = left.text_input(
            "New label", placeholder="Blog", help="Replaces their labels. You can undo it on the Storage page."
        )
        otherwise = right.text_input(
            "Label for other unlabelled pages", "Other", help="Gives the classifier its negatives. Leave empty to skip."
        )
        with st.container(horizontal=True):
            train, only = st.form_submit_button("Label and train", type="primary"), st.form_submit_button("Only label")
    if (train or only) and not label.strip(" /"):
        st.error("Type the new label first.")
    elif train or only:
        state.corpus(imports=view.imports).label(
            label, otherwise=otherwise, **query.changed(), **view.settings.changed()
        )
        if train:
            state.save(positive=[label], negative=[], accepted=False)
            state.go_to("classifier")
        st.rerun()
