"""Reading a topic model, with the names that the user gave its topics."""

import numpy as np
import pyarrow as pa

from crawlscope.errors import InputError
from crawlscope.explore import earlier_names, pages
from crawlscope.explore.view import View
from crawlscope.models.topic_model import TopicModel


def _note(view: View) -> str:
    return f"names of {view.node('topics').key}"


def overview(view: View) -> pa.Table:
    """One row for each topic. `name` is the user's, or else its first three terms."""
    rows, store = view.get("topics").table("topics"), view.graph.store
    given = store.notes().get(_note(view), {})
    if not given and (given := earlier_names.matched(store, rows["terms"].to_pylist())):
        store.save_note(_note(view), given)  # The earlier model is in the cache, which may be cleared.
    names = [given.get(str(row["topic"])) or ", ".join(row["terms"][:3]) for row in rows.to_pylist()]
    return rows.add_column(1, "name", pa.array(names, pa.string()))


def names_set_aside(view: View) -> list[str]:
    """Names from an earlier version that no topic of this model bears."""
    borne = overview(view)["name"].to_pylist()
    return [name for name in earlier_names.every(view.graph.store) if name not in borne]


def titles(view: View) -> dict[int, str]:
    """Each topic as it is shown everywhere: its number and its name."""
    return {row["topic"]: f"{row['topic']} · {row['name']}" for row in overview(view).to_pylist()}


def rename(view: View, topic: int, name: str) -> None:
    """Names belong to one fitted model, and come back whenever its settings and data do."""
    if not 1 <= topic <= view.settings.topics:
        raise InputError(f"There is no topic {topic}; the model has {view.settings.topics}.")
    store = view.graph.store
    store.save_note(_note(view), store.notes().get(_note(view), {}) | {str(topic): name.strip()})


def terms(view: View, per_topic: int = 0, topic: int = 0) -> pa.Table:
    """Rows of `topic`, `term` and `weight`, the term's probability in the topic, for one topic or all."""
    model = TopicModel.load(view.get("topics").folder)
    chosen = np.array([topic - 1]) if topic else np.arange(model.counts.shape[1])
    weights = model.weights[chosen]
    order = np.argsort(-weights, axis=1, kind="stable")[:, : per_topic or None]
    columns = {"term": model.terms.take(order.ravel()), "weight": np.take_along_axis(weights, order, 1).ravel()}
    return pa.table({"topic": np.repeat(chosen + 1, order.shape[1])} | columns)


def _ranked(view: View, shares: np.ndarray) -> pa.Table:
    order = [topic for topic in np.argsort(-shares, kind="stable").tolist() if shares[topic] >= 0.02]
    names = titles(view)
    rows = [{"topic": topic + 1, "name": names[topic + 1], "share": shares[topic]} for topic in order]
    return pa.Table.from_pylist(rows, pa.schema({"topic": pa.int64(), "name": pa.string(), "share": pa.float64()}))


def of_term(view: View, term: str) -> pa.Table:
    """The topics that a term's uses belong to. Empty if the model leaves the term out."""
    model = TopicModel.load(view.get("topics").folder)
    place = model.terms.index(term).as_py()
    return _ranked(view, model.counts[place].astype(float) / model.counts[place].sum() if place >= 0 else np.empty(0))


def of_page(view: View, page: str) -> pa.Table:
    """A page's mixture. Empty if the page is not selected, or has none of the model's terms."""
    example = pages.example_of(view, page)
    rows = view.sorted("topics", "mixtures").take([] if example is None else [example]).to_pylist()
    shares = [row[f"t{topic + 1}"] for row in rows if row["tokens"] for topic in range(view.settings.topics)]
    return _ranked(view, np.array(shares))


def clusters(view: View) -> pa.Table:
    """Each cluster's size, and the topics that make up most of its centre."""
    rows, names = view.get("clusters").table("clusters"), titles(view)
    described = [
        [
            f"{names[topic + 1]} ({mixture[topic]:.0%})"
            for topic in np.argsort(mixture)[::-1][:3]
            if mixture[topic] >= max(mixture) / 4
        ]
        for mixture in rows["mixture"].to_pylist()
    ]
    return rows.drop_columns("mixture").append_column("topics", pa.array(described))
