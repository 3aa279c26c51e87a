"""Reading a topic model, with the names that the user gave its topics."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope.explore import pages, postings, topic_names
from crawlscope.explore.arguments import at_most, check_number
from crawlscope.explore.pages import Page
from crawlscope.explore.reader import Reader
from crawlscope.models.clusters import Clusters
from crawlscope.models.topic_profile import TopicProfile
from crawlscope.models.topics import Topics


def overview(view: Reader) -> pa.Table:
    """One row for each topic. `name` is the user's, or else its first three terms."""
    model = view.get(Topics)
    rows, given = model.topics_table.read(), dict(topic_names.placed(view.store, model))
    names = [given.get(row["topic"]) or ", ".join(row["terms"][:3]) for row in rows.to_pylist()]
    return rows.add_column(1, "name", pa.array(names, pa.string()))


def names_set_aside(view: Reader) -> list[str]:
    """Names that were given in other models, and that match no topic of this one."""
    return [name for topic, name in topic_names.placed(view.store, view.get(Topics)) if topic is None]


def titles(view: Reader) -> dict[int, str]:
    """Each topic as it is shown everywhere: its number and its name."""
    return {row["topic"]: f"{row['topic']} · {row['name']}" for row in overview(view).to_pylist()}


def terms(view: Reader, per_topic: int = 0, topic: int = 0) -> pa.Table:
    """Rows of `topic`, `term` and `weight`, the term's probability in the topic, for one topic or all."""
    model = view.get(Topics).model
    if topic:
        check_number(topic, view.get(Topics).topics, "topic")
    chosen = np.array([topic - 1]) if topic else np.arange(model.counts.shape[1])
    weights = model.weights[chosen]
    order = np.argsort(-weights, axis=1, kind="stable")[:, : at_most(per_topic)]
    columns = {"term": model.terms.take(order.ravel()), "weight": np.take_along_axis(weights, order, 1).ravel()}
    return pa.table({"topic": np.repeat(chosen + 1, order.shape[1])} | columns)


def _ranked(view: Reader, shares: np.ndarray) -> pa.Table:
    order = [topic for topic in np.argsort(-shares, kind="stable").tolist() if shares[topic] >= 0.02]
    names = titles(view)
    rows = [{"topic": topic + 1, "name": names[topic + 1], "share": shares[topic]} for topic in order]
    return pa.Table.from_pylist(rows, pa.schema({"topic": pa.int64(), "name": pa.string(), "share": pa.float64()}))


def of_term(view: Reader, term: str) -> pa.Table:
    """The topics that a term's uses belong to. Empty if the model leaves the term out."""
    model = view.get(Topics).model
    place = model.terms.index(postings.term_for(view, term)).as_py()
    return _ranked(view, model.counts[place].astype(float) / model.counts[place].sum() if place >= 0 else np.empty(0))


def of_page(view: Reader, page: Page | str) -> pa.Table:
    """A page's mixture. Empty if the page is not selected, or has none of the model's terms."""
    example = pages.example_of(view, pages.resolved(view, page).key)
    rows = view.get(Topics).mixtures_table.sorted.take([] if example is None else [example]).to_pylist()
    shares = [row[f"t{topic + 1}"] for row in rows if row["tokens"] for topic in range(view.get(Topics).topics)]
    return _ranked(view, np.array(shares))


def typical(view: Reader, topic: int) -> tuple[pa.Table, pa.Table]:
    """A topic's typical pages, and its typical sites."""
    check_number(topic, view.get(Topics).topics, "topic")
    profile, is_wanted = view.get(TopicProfile), pc.field("topic") == topic
    of_pages = profile.pages_table.read().filter(is_wanted).drop_columns("topic")
    of_sites = profile.sites_table.read().filter(is_wanted).drop_columns("topic")
    return pages.described(view, of_pages, ("url", "title")), of_sites


def cluster_map(view: Reader) -> pa.Table:
    """A sample of pages, each with its `url`, `labels`, `cluster` and place."""
    return pages.described(view, view.get(Clusters).map_table.read(), ("url", "labels"))


def clusters(view: Reader) -> pa.Table:
    """Each cluster's size, and the topics that make up most of its centre."""
    rows, names = view.get(Clusters).clusters_table.read(), titles(view)
    described = [
        [
            f"{names[topic + 1]} ({mixture[topic]:.0%})"
            for topic in np.argsort(mixture)[::-1][:3]
            if mixture[topic] >= max(mixture) / 4
        ]
        for mixture in rows["mixture"].to_pylist()
    ]
    return rows.drop_columns("mixture").append_column("topics", pa.array(described))
