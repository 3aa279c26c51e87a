"""LDA topics: what they are, where they live, and how many to have."""

import numpy as np
import streamlit as st

from crawlscope.api import AllSettings, Clusters, TopicProfile, Topics, View
from crawlscope.ui import charts, forms, ldavis, state, sweeps, waiting, widgets
from crawlscope.ui.text import plain


def listing(view: View) -> None:
    model = view.get(Topics)
    rows = view.topic_list().select(["topic", "share", "terms", "coherence", "flag"])
    widgets.table(rows, "topics", lambda: view.topic_list(), view, most=7)
    st.caption(
        f"{model.topics} topics over {model.terms:,} terms, fitted in {model.fit_seconds:.1f} "
        f"s. Mean coherence (NPMI) is {model.coherence:.3f}. The map uses the same numbers."
    )
    with waiting.part("map", view) as mapped:
        st.iframe(ldavis.page(mapped), height=870)
    widgets.selection_note(view)


def leave_out(terms: list[str]) -> None:
    state.save(topic_stop_word=[*state.view().settings.spelled()["topic_stop_word"], *terms])


def one_topic(view: View) -> None:
    titles = view.topic_titles()
    left, right = st.columns(2, gap="large")
    topic = left.selectbox("Topic", list(titles), format_func=titles.__getitem__, **state.addressed("topic", 1, titles))
    row, identity = view.topic_list().to_pylist()[topic - 1], f"{view.get(Topics).key}:{topic}"
    name_key, stop_key = f"name:{identity}", f"stop:{identity}"
    right.text_input(
        "Name",
        row["name"],
        key=name_key,
        on_change=lambda: state.corpus(imports=view.imports).name_topic(
            topic, st.session_state[name_key], **view.settings.changed()
        ),
        help="Shown wherever the topic is. It follows the topic into other models that have one like it.",
    )
    if set_aside := view.topic_names_set_aside():
        st.caption(plain(f"Names that match no topic of this model: {'; '.join(set_aside)}."))
    widgets.metrics(
        {
            "Share of all tokens": f"{row['share']:.1%}",
            "Pages mainly about it": row["pages"],
            "Coherence (NPMI)": row["coherence"],
        }
    )
    if row["flag"]:
        st.warning(plain(f"This topic may be junk: {row['flag']}."))
        st.button("Leave out its top terms and refit", on_click=leave_out, args=(row["terms"][:10],))
    left, right = st.columns([1, 2], gap="large")
    with left:
        terms = view.topic_terms(20, topic)
        widgets.chart(charts.column_bars(terms, "term", "weight", "Probability in the topic", ".1%"), "terms", "term")
        widgets.downloads(lambda: view.topic_terms(0, topic), "topic-terms")
    with right, waiting.part("typical", view) as waited:
        typical, sites = waited.typical_of_topic(topic)
        st.markdown("**Typical pages**")
        widgets.table(typical, "typical-pages", most=6)
        if len(sites):
            st.markdown("**Typical sites**")
            widgets.table(sites, "typical-sites", most=4)
        st.page_link(
            "pages/search.py", label="All its pages", icon=":material/search:", query_params={"topic": str(topic)}
        )
    st.pills(
        "Click a term to make it a stop word and refit",
        terms["term"].to_pylist(),
        format_func=plain,
        key=stop_key,
        on_change=lambda: leave_out([st.session_state[stop_key] or ""]),
    )


def by_label(view: View) -> None:
    profile, titles = view.get(TopicProfile), view.topic_titles()
    if view.settings.positive:
        names, contrast = profile.names, profile.contrast_table.read()
        st.subheader(plain(f"What {names[1]} talks about"), anchor=False)
        left, right = st.columns(2, gap="large")
        with left:
            widgets.chart(charts.contrast(contrast[:12], titles, names), "contrast", "topic")
        with right:
            widgets.table(contrast, "contrast", view=view, most=10)
    rows = profile.labels_table.read()
    if not len(rows):
        st.info("No selected page has a label. Import labels, or label pages by rule on the Search page.")
        return
    if not view.settings.positive:
        st.info("Choose a positive label in the sidebar to rank the topics by their share in it against the rest.")
    st.subheader("Each topic's share of each label", anchor=False)
    shares = rows["share"].to_numpy().reshape(-1, len(titles)).T
    widgets.chart(
        charts.heat(list(titles.values()), rows["label"].to_pylist()[:: len(titles)], shares, np.sqrt(shares), ".0%"),
        "heat",
    )
    widgets.downloads(lambda: rows, "topics-by-label")


def clusters(view: View) -> None:
    left, right = st.columns(2, vertical_alignment="bottom")
    with left:
        forms.settings("clusters")
    colour = right.segmented_control("Colour by", ["Cluster", "Label"], default="Cluster", required=True)
    result = view.get(Clusters)
    points = view.cluster_map()
    groups = [f"Cluster {number}" for number in points["cluster"].to_pylist()]
    if colour == "Label":
        groups = [found[0].partition("/")[0] if found else "unlabelled" for found in points["labels"].to_pylist()]
    widgets.chart(charts.page_map(points, groups, result.anchors_table.read(), view.topic_titles()), "map", "url")
    st.caption(
        f"A sample of {len(points):,} pages. Each lies nearest to the topics that it is most about. Click one "
        "to open it."
    )
    widgets.table(view.clusters(), "clusters")


widgets.heading("Topics", "What do these pages talk about?")
with st.sidebar:
    forms.settings("topics", "positive", "topic_stop_word")
    forms.more("Fitting", "passes", "alpha", "beta", "even_classes", "topic_seed")
    forms.more("Terms", "topic_terms", "max_share", "topic_stop_words", "min_sites", "stem")
    forms.selection()
    forms.reset(*AllSettings.in_group("topics", "pages"))
tab = widgets.tabs("All topics", "Topic", "By label", "Clusters", "Sweep")
shown = waiting.view(keep_last=True)
shown.get(Topics)
if tab == "Sweep":
    plots: dict[str, tuple[str, ...]] = {
        "Held-out perplexity": ("perplexity",),
        "Coherence": ("coherence",),
        "Diversity": ("diversity",),
    }
    sweeps.show("topics", ("topics",), plots, "which has the highest coherence times diversity")
else:
    {"All topics": listing, "Topic": one_topic, "By label": by_label, "Clusters": clusters}[tab](shown)
