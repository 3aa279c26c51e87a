"""Training a classifier, and judging and using it."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import streamlit as st

from crawlscope.api import MODEL_TITLES, MODELS, AllSettings, Classifier, Selection, View, parts_of
from crawlscope.ui import charts, forms, scoring, state, sweeps, waiting, widgets
from crawlscope.ui.text import counted, plain

MEASURES = ("f1", "precision", "recall", "accuracy", "roc_auc", "pr_auc")


def results(view: View) -> None:
    classifier = view.get(Classifier)
    left, right = st.columns(2, gap="large", vertical_alignment="bottom")
    shares = {"natural": "Natural share", "even": "50/50" if classifier.binary else "Equal classes"}
    explained = "Test pages as they come, or weighted so that each class counts the same."
    share = (
        left.segmented_control(
            "Score at",
            list(shares),
            default=classifier.share,
            required=True,
            format_func=shares.__getitem__,
            help=explained,
            key=f"share:{classifier.share}",
        )
        or classifier.share
    )
    report, threshold = classifier.at(share), classifier.threshold
    found: dict[str, Any] = dict(report)
    if threshold is not None:
        learned = round(threshold, 2)
        moved = right.slider(
            "Threshold",
            0.0,
            1.0,
            learned,
            0.01,
            key=f"threshold:{classifier.key}",
            help="Pages that score at least this are accepted. It starts at the best value on the validation sites.",
        )
        if moved != learned:
            threshold, found = moved, found | view.at_threshold(share, moved)
    values = {widgets.title_of(name): found[name] for name in MEASURES}
    widgets.metrics(
        values, None if classifier.binary else {"F1": "The mean over classes, as are precision, recall and the areas."}
    )
    unit = view.get(Selection).unit
    if threshold is None or threshold == classifier.threshold:
        low, high = report["intervals"]["f1"]
        st.caption(
            f"On {counted(classifier.test_pages, 'test page')} from "
            f"{counted(classifier.test_units, f'held-out {unit}')}. F1 lies from {low:.3f} to {high:.3f} with "
            f"95% confidence. Fitted in {classifier.fit_seconds:.1f} s. {plain(classifier.split_note)}"
        )
    else:
        st.button(
            f"Use {threshold:.2f} as the threshold", on_click=state.save, kwargs={"threshold": max(threshold, 0.001)}
        )
    figures = [charts.confusion(classifier.names, found["confusion"])]
    if threshold is not None:
        figures += charts.roc_and_pr(view.curves(share), threshold)
    for column, title, figure in zip(
        st.columns(len(figures)), ("Confusion matrix", "ROC curve", "Precision and recall"), figures, strict=False
    ):
        with column:
            st.markdown(f"**{title}**")
            widgets.chart(figure, title)
    left, right = st.columns([2, 1], gap="large")
    with right:
        st.markdown("**Examples in each class**")
        counts = classifier.label_counts | {
            "unlabelled": classifier.unlabelled,
            "in several classes, left out": classifier.in_several,
        }
        widgets.table(
            pa.Table.from_pylist([{"class": name, "examples": n} for name, n in counts.items() if n]), "classes", most=5
        )
    with left:
        st.markdown("**Beside other models**, on the same split")
        compare(view, share)
    widgets.selection_note(view)


def compare(view: View, share: str) -> None:
    others = {
        model: view.changed(model=model, threshold=None) for model in MODEL_TITLES if model != view.settings.model
    }
    if view.settings == state.view().settings:
        with waiting.part("other models", view) as waited:
            for model in others:
                waited.changed(model=model, threshold=None).get(Classifier)
    own = view.get(Classifier).at(share)
    found: dict[str, Mapping[str, object]] = {f"{MODEL_TITLES[view.settings.model]} (in use)": own}
    for model, other in others.items():
        if result := other.peek(Classifier):
            found[MODEL_TITLES[model]] = result.at(share)
    found["Always the majority"] = {**own["baseline"], "roc_auc": 0.5}
    rows = [
        {"model": name} | {measure: scores[measure] for measure in ("f1", "accuracy", "roc_auc")}
        for name, scores in found.items()
    ]
    widgets.table(pa.Table.from_pylist(rows), "models")


def terms_and_mistakes(view: View) -> None:
    left, right = st.columns([1, 2], gap="large")
    with left:
        st.subheader("Important terms", anchor=False)
        widgets.chart(
            charts.column_bars(view.importances(20), "term", "importance", "Importance", ".1%"),
            "importances",
            "term",
        )
        widgets.downloads(view.importances, "importances")
    with right:
        st.subheader("The most confident mistakes", anchor=False)
        widgets.table(
            view.mistakes().select(["url", "actual", "predicted", "score", "title"]),
            "mistakes",
            lambda: view.mistakes(0),
            most=14,
        )
        st.caption("Some are wrong labels. Open a page to correct its label, and the classifier trains again.")


def try_it(view: View) -> None:
    left, right = st.columns(2, gap="large")
    with left, st.form("paste", border=False):
        pasted = st.text_area("Paste a text or a page's HTML", height=220)
        kind = st.radio("Read it as", ["Text", "HTML"], horizontal=True)
        st.form_submit_button("Score", type="primary")
    if pasted.strip():
        with right:
            scoring.prediction(view.score(pasted, kind == "HTML"))
    st.subheader("Score another corpus", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        other = st.selectbox("Corpus to score", state.workspace().corpus_names(), width=320)
        if st.button("Score its pages"):
            waiting.start(
                f"Scoring {other}",
                "score_corpus",
                name=other,
                settings=view.settings.changed(),
                imports=view.imports,
            )
    job = waiting.latest("score_corpus")
    if job and waiting.outcome(job, "score_corpus"):
        rows = job.rows()
        st.caption(plain(f"{job.title}: {counted(len(rows), 'page')}, highest scores first."))
        widgets.table(rows[:500].rename_columns(["address", "predicted", "score"]), "scores", lambda: rows)


widgets.heading("Classifier", "Can a page's class be told from its text? Judged on sites that training never saw.")
settings = state.view().settings
with st.sidebar:
    forms.settings("positive", "model", "balance", "top_terms")
    for name, model in MODELS.items():
        own = list(model.own_settings.rules())
        if own and name in parts_of(settings.model):
            forms.settings(own.pop(0))
        if own:
            forms.more(model.title, *own)
    forms.more("Classes and split", "negative", "exclude", "threshold", "seed", "split_seed")
    forms.selection()
    forms.reset(*AllSettings.in_group("classifier"))
tab = widgets.tabs("Results", "Terms and mistakes", "Sweep", "Try it")
shown = waiting.view(keep_last=True)
shown.get(Classifier)
if tab == "Sweep":
    plots: dict[str, tuple[str, ...]] = {"F1": ("validation_f1", "f1"), "Seconds": ("fit_seconds",)}
    sweeps.show("top_terms", ("classifier", "terms", "pages"), plots, "which has the best F1 on the validation sites")
else:
    {"Results": results, "Terms and mistakes": terms_and_mistakes, "Try it": try_it}[tab](shown.changed(accepted=False))
