"""Languages, spelt as Common Crawl's index spells them: in the three letters of ISO 639-3."""

from functools import cache

import pycld2

from crawlscope.errors import InputError


def code_of(language: str) -> str:
    """The index's code for any ISO 639 code or name, or "" if it is none.

    >>> [code_of(one) for one in ("de", "ger", "German", "unknown")]
    ['deu', 'deu', 'deu', '']
    """
    import iso639  # It is slow to load, and few commands need it.
    from iso639.exceptions import DeprecatedLanguageValue, InvalidLanguageValue

    try:
        found = iso639.Lang(language)
    except DeprecatedLanguageValue as retired:
        return code_of(retired.name) if iso639.is_language(retired.name) else ""
    except InvalidLanguageValue:
        return ""
    return found.pt3 or found.pt2t


@cache
def _detectable() -> dict[str, str]:
    """Codes by everyday name, for the languages that CLD2 tells apart. Common Crawl uses that detector too."""
    codes = {
        name.lower().replace("_", " "): code_of(code.partition("-")[0])
        for name, code in pycld2.LANGUAGES
        if name in pycld2.DETECTED_LANGUAGES
    }
    return {name: code for name, code in codes.items() if code}


def chosen(typed: str) -> str:
    """The code for a language that the user typed, in lower case. One that no page can be marked with is refused."""
    import iso639

    code = _detectable().get(typed) or code_of(typed) or code_of(typed.title())
    if code in _detectable().values():
        return code
    wider = iso639.Lang(code).macro() if code else None  # Such as Norwegian for Bokmål.
    if wider and wider.pt3 in _detectable().values():
        return wider.pt3
    raise InputError(
        f"{typed!r} is not a language that pages are marked with. "
        "Give a code or an English name, such as de, deu or German, or else any or auto."
    )
