"""The names that the user gave topics. Each is kept with its topic's top terms, so that it outlasts the model."""

from dataclasses import asdict, dataclass

from crawlscope.explore.arguments import check_number
from crawlscope.models.topics import Topics
from crawlscope.store.workspace import Store
from crawlscope.tables import Row

NOTE = "topic names"
COMPARED_TERMS, SHARED_TERMS = 10, 6
_FORMAT_1_NOTE = "names of "  # And the model's cache key.


@dataclass(frozen=True)
class _Name:
    name: str
    model: str  # The cache key of the model in which it was given.
    topic: int
    terms: list[str]


def _top_terms(model: Topics) -> list[list[str]]:
    return [terms[:COMPARED_TERMS] for terms in model.topics_table.read(["terms"])["terms"].to_pylist()]


def upgrade(store: Store) -> None:
    """Format 1 kept names without terms. Take those from the cached models, before the cache loses them."""
    notes, names = store.notes(), []
    for note, given in notes.items():
        if NOTE not in notes and note.startswith(_FORMAT_1_NOTE):
            key = note.removeprefix(_FORMAT_1_NOTE)
            model = Topics.load(store.results / key)
            for topic, name in given.items():
                terms = _top_terms(model)[int(topic) - 1] if model else []
                names.append(asdict(_Name(name, key, int(topic), terms)))
    if names:
        store.change_note(NOTE, lambda saved: saved or [one for one in names if one["name"]])


def _topic_of(name: _Name, key: str, top_terms: list[list[str]]) -> int | None:
    """In another model, a name goes to the only topic that has most of its terms."""
    if name.model == key:
        return name.topic
    alike = [topic for topic, terms in enumerate(top_terms, 1) if len(set(terms) & set(name.terms)) >= SHARED_TERMS]
    return alike[0] if len(alike) == 1 else None


def placed(store: Store, model: Topics) -> list[tuple[int | None, str]]:
    """Every name, the latest last, after its topic in this model or None."""
    upgrade(store)
    top_terms = _top_terms(model)
    return [(_topic_of(_Name(**saved), model.key, top_terms), saved["name"]) for saved in store.notes().get(NOTE, [])]


def give(store: Store, model: Topics, topic: int, name: str) -> None:
    """An empty name takes the topic's name away."""
    check_number(topic, model.topics, "topic")
    upgrade(store)
    top_terms = _top_terms(model)

    def changed(saved: list[Row] | None) -> list[Row]:
        others = [one for one in saved or [] if _topic_of(_Name(**one), model.key, top_terms) != topic]
        return (
            [*others, asdict(_Name(name.strip(), model.key, topic, top_terms[topic - 1]))] if name.strip() else others
        )

    store.change_note(NOTE, changed)
