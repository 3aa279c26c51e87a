"""Topic names that were given to the models of an earlier version, which today's version fits afresh."""

from crawlscope import results
from crawlscope.runs.history import past_runs
from crawlscope.store.workspace import Store

COMPARED_TERMS, SHARED_TERMS = 10, 6


def _by_model(store: Store) -> dict[str, dict[str, str]]:
    """For the cache key of each such model, the oldest first, its topics' numbers and names."""
    notes = {key.removeprefix("names of "): names for key, names in store.notes().items() if key.startswith("names of")}
    if not notes:
        return {}
    earlier = [f"topics-{run.id}" for run in reversed(past_runs(store)) if run.caveat]
    return {key: notes[key] for start in earlier for key in notes if key.startswith(start)}


def every(store: Store) -> list[str]:
    return list(dict.fromkeys(name for names in _by_model(store).values() for name in names.values() if name))


def matched(store: Store, top_terms: list[list[str]]) -> dict[str, str]:
    """Names for the topics with these terms. A name goes to the only topic that has most of its old topic's terms."""
    found = {}
    for key, names in _by_model(store).items():
        model = results.load(store.results / key)
        for old in model.table("topics").to_pylist() if model else []:
            terms = set(old["terms"][:COMPARED_TERMS])
            alike = [n for n, new in enumerate(top_terms, 1) if len(terms & set(new[:COMPARED_TERMS])) >= SHARED_TERMS]
            if len(alike) == 1 and (name := names.get(str(old["topic"]))):
                found[str(alike[0])] = name
    return found
