"""Widgets made from declarations, so that each has its title, limits and one line of help."""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from crawlscope.api import AllSettings, Catalog, Declared, InputError, Rule
from crawlscope.ui import state
from crawlscope.ui.text import plain

_STEPS = {
    "sample": 0.05,
    "tree_sample": 0.05,
    "max_share": 0.05,
    "penalty": 0.05,
    "top_terms": 500,
    "topic_terms": 1_000,
    "trees": 10,
}


def widget(name: str, rule: Rule, options: Sequence[str] | None = None, **common: Any) -> Any:
    """The input for a setting. Its value is the session's, under the `key` given."""
    common["help"], like = rule.help, rule.default
    if isinstance(like, bool):
        return st.toggle(rule.title, **common)
    if isinstance(like, tuple):
        offered = list(dict.fromkeys([*st.session_state[common["key"]], *(options or ())]))
        return st.multiselect(
            rule.title, offered, accept_new_options=True, placeholder="None", select_all=False, **common
        )
    if rule.choices or options:
        offered = list(dict.fromkeys([*(rule.choices or options or ()), st.session_state[common["key"]]]))
        return st.selectbox(rule.title, offered, format_func=lambda one: one or "None", **common)
    if rule.limits:
        low, high = map(type(like), rule.limits)
        step = _STEPS.get(name, 0.01 if isinstance(like, float) else 1)
        return st.number_input(
            rule.title, low, high, step=step, format="%g" if isinstance(like, float) else None, **common
        )
    return st.text_input(rule.title, **common)


def _save(name: str, key: str) -> None:
    try:
        state.save(**{name: st.session_state[key]})
    except InputError as error:
        st.toast(plain(error))


def _options(name: str) -> list[str] | None:
    view = state.view()
    if name == "label_column":
        return ["", *view.extra_columns]
    if name in ("positive", "negative", "exclude", "only_label", "language") and (catalog := view.peek(Catalog)):
        return (catalog.languages_table if name == "language" else catalog.labels_table).read()[0][:2_000].to_pylist()
    return None


def settings(*names: str) -> None:
    """Inputs for settings, which are saved with the corpus as they change."""
    for name in names:
        value, key = state.view().settings.spelled()[name], f"setting:{name}"
        st.session_state[key] = list(value) if isinstance(value, tuple) else value
        widget(name, AllSettings.rules()[name], _options(name), key=key, on_change=_save, args=(name, key))


def more(title: str, *names: str) -> None:
    """Settings behind a fold, whose title counts those that are not at their defaults."""
    changed = len(set(names) & set(state.view().settings.changed()))
    with st.expander(title, key=f"fold:{title}", icon=":material/tune:" if changed else None):
        settings(*names)


def selection() -> None:
    names = ["only_label", "language", "search", "accepted", "sample", "text", "copies", "unit", "shards"]
    if state.view().extra_columns or state.view().settings.label_column:
        names.append("label_column")
    more("Which pages", *names)


def fields(
    kind: type[Declared],
    *names: str,
    saved: Mapping[str, Any] | None = None,
    disabled: bool = False,
    options: Sequence[str] | None = None,
) -> dict[str, Any]:
    """Inputs for another declaration's fields, and their values. They start at those `saved` for the corpus."""
    values, owner = {}, "" if saved is None else state.corpus().name
    for name in names:
        like, key = kind.rules()[name].default, f"{kind.__name__}:{owner}:{name}"
        start = (saved or {}).get(name, like)
        st.session_state.setdefault(key, list(start) if isinstance(like, tuple) else start)
        value = widget(name, kind.rules()[name], options, key=key, disabled=disabled)
        values[name] = like if disabled else value
    return values


def reset(*names: str) -> None:
    if set(names) & set(state.view().settings.changed()):
        defaults = {name: AllSettings.rules()[name].default for name in names}
        st.button(
            "Reset to defaults", type="tertiary", icon=":material/restart_alt:", on_click=state.save, kwargs=defaults
        )
