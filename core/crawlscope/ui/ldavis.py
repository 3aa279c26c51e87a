"""pyLDAvis as a page that needs no network."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from crawlscope.api import TopicMap, View

WIDTH = 1_240
_PAGE = """<!doctype html><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<style>{style} body {{ margin: 0; background: white; color: black; overflow: hidden; font-family: sans-serif }}
#map {{ width: {width}px; padding: 8px; transform-origin: 0 0 }}</style>
<div id="map"></div>
<script>history.pushState = history.replaceState = () => {{}};</script>
<script>{d3}</script><script>{ldavis}</script>
<script>
new LDAvis("#map", {data});
const fit = () => document.getElementById("map").style.transform = `scale(${{Math.min(1, innerWidth / {width})}})`;
addEventListener("resize", fit); fit();
</script>"""


@cache
def _asset(name: str) -> str:
    """A file of the installed package, found without the seconds that importing it takes."""
    spec = find_spec("pyLDAvis")
    return Path(str(spec and spec.origin)).with_name("js").joinpath(name).read_text(encoding="utf-8")


def page(view: View) -> str:
    data = view.get(TopicMap).map_table.read()["json"][0].as_py().replace("<", "\\u003c")
    assets = {"style": "ldavis.v1.0.0.css", "d3": "d3.v5.min.js", "ldavis": "ldavis.v3.0.0.js"}
    return _PAGE.format(data=data, width=WIDTH, **{place: _asset(name) for place, name in assets.items()})
