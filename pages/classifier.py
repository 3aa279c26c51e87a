"""Training a classifier, and judging and using it."""

import pyarrow as pa
import streamlit as st

from crawlscope import tables
from crawlscope.explore import predictions
from crawlscope.explore.view import View
from crawlscope.runs.steps import MODEL_PARTS
from crawlscope.settings import in_group
from crawlscope.store.workspace import corpus_names
from crawlscope.ui import charts, forms, scoring, state, sweeps, waiting, widgets
from crawlscope.ui.text import counted, plain

NAMES = {"forest": "Random forest", "linear": "TF-IDF logistic regression", "blend": "Mean of both"}
MEASURES = ("f1", "precision", "recall", "accuracy", "roc_auc", "pr_auc")


def results(view: View) -> None:
    summary = view.get("classifier").summary
    left, right = st.columns(2, gap="large", vertical_alignment="bottom")
    shares = {"natural": "Natural share", "even": "50/50" if summary["binary"] else "Equal classes"}
    explained = "Test pages as they come, or weighted so that each class counts the same."
    share = (
        left.segmented_control(
            "Score at",
            list(shares),
            default=summary["share"],
            required=True,
            format_func=shares.__getitem__,
            help=explained,
            key=f"share:{summary['share']}",
        )
        or summary["share"]
    )
    found, threshold = summary[share], summary["threshold"]
    if summary["binary"]:
        learned = round(threshold, 2)
        moved = right.slider(
            "Threshold",
            0.0,
            1.0,
            learned,
            0.01,
            key=f"threshold:{view.node('classifier').key}",
            help="Pages that score at least this are accepted. It starts at the best value on the validation sites.",
        )
        if moved != learned:
            threshold, found = moved, found | predictions.at_threshold(view, share, moved)
    values = {widgets.title_of(name): found[name] for name in MEASURES}
    widgets.metrics(
        values, None if summary["binary"] else {"F1": "The mean over classes, as are precision, recall and the areas."}
    )
    unit = view.get("selection").summary["unit"]
    if threshold == summary["threshold"]:
        low, high = found["intervals"]["f1"]
        st.caption(
            f"On {counted(summary['test_pages'], 'test page')} from "
            f"{counted(summary['test_units'], f'held-out {unit}')}. F1 lies from {low:.3f} to {high:.3f} with "
            f"95% confidence. Fitted in {summary['fit_seconds']:.1f} s. {plain(summary['split_note'])}"
        )
    else:
        st.button(
            f"Use {threshold:.2f} as the threshold", on_click=state.save, kwargs={"threshold": max(threshold, 0.001)}
        )
    figures = [charts.confusion(summary["names"], found["confusion"])]
    if summary["binary"]:
        figures += charts.roc_and_pr(predictions.curves(view, share), threshold)
    for column, title, figure in zip(
        st.columns(len(figures)), ("Confusion matrix", "ROC curve", "Precision and recall"), figures, strict=False
    ):
        with column:
            st.markdown(f"**{title}**")
            widgets.chart(figure, title)
    left, right = st.columns([2, 1], gap="large")
    with right:
        st.markdown("**Examples in each class**")
        counts = summary["label_counts"] | {
            "unlabelled": summary["unlabelled"],
            "in several classes, left out": summary["in_several"],
        }
        widgets.table(
            pa.Table.from_pylist([{"class": name, "examples": n} for name, n in counts.items() if n]), "classes", most=5
        )
    with left:
        st.markdown("**Beside other models**, on the same split")
        compare(view, share)
    widgets.selection_note(view)


def compare(view: View, share: str) -> None:
    others = {model: view.changed(model=model, threshold=0) for model in NAMES if model != view.settings.model}
    if view.settings == state.view().settings:
        for other in others.values():
            if not waiting.need("classifier", view=other, keep_last=False, slot=other.settings.model):
                break
    own = view.get("classifier").summary[share]
    found = {f"{NAMES[view.settings.model]} (in use)": own}
    found |= {
        NAMES[model]: result.summary[share] for model, other in others.items() if (result := other.peek("classifier"))
    }
    found["Always the majority"] = own["baseline"] | {"roc_auc": 0.5}
    rows = [
        {"model": name} | {measure: scores[measure] for measure in ("f1", "accuracy", "roc_auc")}
        for name, scores in found.items()
    ]
    widgets.table(pa.Table.from_pylist(rows), "models")


def terms_and_mistakes(view: View) -> None:
    left, right = st.columns([1, 2], gap="large")
    with left:
        st.subheader("Important terms", anchor=False)
        model = MODEL_PARTS[view.settings.model][0]
        widgets.chart(
            charts.column_bars(
                view.sorted(model, "importances").rows(range(20)), "term", "importance", "Importance", ".1%"
            ),
            "importances",
            "term",
        )
        widgets.downloads(lambda: view.get(model).table("importances"), "importances")
    with right:
        st.subheader("The most confident mistakes", anchor=False)
        widgets.table(
            predictions.mistakes(view).select(["url", "actual", "predicted", "score", "title"]),
            "mistakes",
            lambda: predictions.mistakes(view, 0),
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
            scoring.prediction(predictions.of_pasted(view, pasted, kind == "HTML"))
    st.subheader("Score another corpus", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        other = st.selectbox("Corpus to score", corpus_names(state.workspace()), width=320)
        if st.button("Score its pages"):
            waiting.start(
                f"Scoring {other}",
                "score_corpus",
                name=other,
                settings=view.settings.changed(),
                imports=view.graph.snapshot.numbers,
            )
    ticket = waiting.latest("score_corpus")
    if ticket and waiting.outcome(ticket, "score_corpus"):
        rows = tables.read(ticket.folder / "scores.parquet")
        st.caption(plain(f"{ticket.title}: {counted(len(rows), 'page')}, highest scores first."))
        widgets.table(rows[:500].rename_columns(["address", "predicted", "score"]), "scores", lambda: rows)


widgets.heading("Classifier", "Can a page's class be told from its text? Judged on sites that training never saw.")
settings = state.view().settings
with st.sidebar:
    forms.settings("positive", "model", "balance", "top_terms")
    if settings.model != "linear":
        forms.settings("trees")
        forms.more("Forest", "depth", "bins", "terms_per_split", "criterion", "tree_sample")
    forms.more("Logistic regression", "penalty", "url_words")
    forms.more("Classes and split", "negative", "exclude", "threshold", "seed", "split_seed")
    forms.selection()
    forms.reset(*in_group("classifier"))
tab = widgets.tabs("Results", "Terms and mistakes", "Sweep", "Try it")
shown = waiting.require("catalog", "classifier")
if tab == "Sweep":
    plots: dict[str, tuple[str, ...]] = {"F1": ("validation_f1", "f1"), "Seconds": ("fit_seconds",)}
    sweeps.show("top_terms", ("classifier", "terms", "pages"), plots, "which has the best F1 on the validation sites")
else:
    {"Results": results, "Terms and mistakes": terms_and_mistakes, "Try it": try_it}[tab](shown.changed(accepted=False))
