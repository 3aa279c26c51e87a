"""Showing users' and crawled text as text."""

import re
from collections.abc import Iterable
from html import escape

import streamlit as st

from crawlscope.api import web_address

_MARKS = {
    "found": "background:#ffd54f66;font-weight:600",
    "added": "background:#2ea04340",
    "removed": "background:#f8514940;text-decoration:line-through",
}


def plain(text: object) -> str:
    """Text for any place that reads Markdown. A word joiner keeps mail addresses and `:codes:` from being read."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))
    return re.sub(r"(\\[@:])(?=\S)|(\\-)(?=\\[->])", lambda found: found[0] + "\u2060", escaped)


def marked(pieces: Iterable[tuple[str, str]], joiner: str = "") -> None:
    """Pieces of text, those that are `found`, `added` or `removed` standing out."""
    spans = [f'<span style="{_MARKS.get(kind, "")}">{escape(text)}</span>' for kind, text in pieces]
    st.html(f'<div dir="auto" style="white-space:pre-line;overflow-wrap:anywhere">{joiner.join(spans)}</div>')


def address(url: str) -> None:
    """A page's address, as a link if it is on the web. Nothing is loaded from it."""
    target = web_address(url)
    link = (
        f'<a href="{escape(target)}" target="_blank" rel="noopener noreferrer">{escape(url)}</a>'
        if target
        else escape(url)
    )
    st.html(f'<div style="overflow-wrap:anywhere">{link}</div>')


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
