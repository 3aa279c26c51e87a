"""The Plotly charts of the dashboard and the report. Plotly reads some HTML in labels, so all names are escaped."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
import plotly.graph_objects as go
import pyarrow as pa

BLUE, ORANGE, GREY = "#3b7ddd", "#e8853a", "#8b93a1"
PALETTE = (
    BLUE,
    ORANGE,
    "#35a36b",
    "#d6557a",
    "#8e6bd8",
    "#2fb1bd",
    "#c2a32b",
    "#a9705a",
    GREY,
    "#e06cc4",
    "#7fae3a",
    "#5d6fe0",
    "#d9544d",
    "#4d8f8b",
)
_HEAT = [[0, "#f1f5fc"], [1, "#2f6fde"]]  # Opaque, so that Plotly picks a readable text colour in both themes.
_MOST_POINTS = 400
LOG_AXIS = {"type": "log", "dtick": 1}


def short(names: Sequence[object], most: int = 38) -> list[str]:
    return [escape(text if len(text := str(name)) <= most else text[: most - 1] + "…", quote=False) for name in names]


def _figure(traces: Sequence[Any], height: int, **layout: Any) -> go.Figure:
    legend = {"orientation": "h", "y": 1.0, "yanchor": "bottom", "x": 0}
    base = {
        "height": height,
        "margin": {"l": 8, "r": 12, "t": 8, "b": 45},
        "legend": legend,
        "showlegend": len(traces) > 1,
    }
    return go.Figure(list(traces), base | {"dragmode": False, "colorway": PALETTE} | layout)


def _named_axis(names: Sequence[object], **more: Any) -> dict[str, Any]:
    """Places are numbered, so names that are equal once shortened keep their own."""
    return {
        "tickvals": list(range(len(names))),
        "ticktext": short(names),
        "automargin": True,
        "showgrid": False,
        "zeroline": False,
    } | more


def bars(
    names: Sequence[object], series: Mapping[str, Sequence[float]], axis: str, form: str = ",", colours: Any = None
) -> go.Figure:
    """Horizontal bars, the first name on top. Each bar carries its name as custom data."""
    custom = [[escape(str(name), quote=False)] for name in names]
    traces = [
        go.Bar(
            x=list(values),
            y=list(range(len(names))),
            name=short([title])[0],
            orientation="h",
            marker_color=colours or (BLUE, GREY)[place % 2],
            customdata=custom,
            hovertemplate=f"%{{customdata[0]}}: %{{x:{form}}}<extra></extra>",
        )
        for place, (title, values) in enumerate(series.items())
    ]
    height = 90 + len(names) * (24 if len(series) == 1 else 30)
    xaxis = {
        "title": {"text": axis, "standoff": 6},
        "nticks": 5,
        "tickformat": form,
        "showgrid": True,
        "automargin": True,
    }
    return _figure(traces, height, xaxis=xaxis, yaxis=_named_axis(names, range=[len(names) - 0.5, -0.5]))


def column_bars(rows: pa.Table, name: str, value: str, axis: str, form: str = ",") -> go.Figure:
    return bars(rows[name].to_pylist(), {axis: rows[value].to_pylist()}, axis, form)


def thinned(n_rows: int, log: bool = False) -> np.ndarray:
    """A few hundred rows that draw the same curve as all."""
    places = (np.geomspace if log else np.linspace)(1, max(n_rows, 1), _MOST_POINTS)
    return np.unique(places.round().astype(int) - 1)[:n_rows]


def lines(
    x: Any, series: Mapping[str, Any], x_title: str, y_title: str, mark: tuple[Any, float] | None = None, **layout: Any
) -> go.Figure:
    """`mark` is a point to stress. `xaxis` and `yaxis` in the layout add to the titles."""
    mode = "lines+markers" if len(x) <= 30 else "lines"
    traces = [go.Scatter(x=list(x), y=list(y), name=short([name])[0], mode=mode) for name, y in series.items()]
    if mark:
        traces.append(
            go.Scatter(x=[mark[0]], y=[mark[1]], mode="markers", marker={"size": 11, "color": ORANGE}, name="now")
        )
    axes = {
        f"{axis}axis": {"title": title, "automargin": True} | layout.pop(f"{axis}axis", {})
        for axis, title in (("x", x_title), ("y", y_title))
    }
    return _figure(traces, layout.pop("height", 320), showlegend=len(series) > 1, **axes, **layout)


def heat(
    rows: Sequence[object],
    columns: Sequence[object],
    values: Any,
    shades: Any,
    form: str,
    titles: tuple[str, str] = ("", ""),
) -> go.Figure:
    hover = [[f"{row}<br>{column}" for column in short(columns, 80)] for row in short(rows, 80)]
    trace = go.Heatmap(
        z=np.asarray(shades).tolist(),
        text=np.asarray(values).tolist(),
        texttemplate=f"%{{text:{form}}}" if len(columns) <= 20 else "",
        hovertext=hover,
        hovertemplate=f"%{{hovertext}}<br>%{{text:{form}}}<extra></extra>",
        colorscale=_HEAT,
        zmin=0,
        showscale=False,
        xgap=2,
        ygap=2,
    )
    xaxis, yaxis = (
        _named_axis(columns, title=titles[0], side="top"),
        _named_axis(rows, title=titles[1], autorange="reversed"),
    )
    return _figure([trace], max(300, 150 + 27 * len(rows)), xaxis=xaxis, yaxis=yaxis)


def confusion(names: Sequence[str], counts: Sequence[Sequence[float]]) -> go.Figure:
    cells = np.array(counts)
    return heat(
        names,
        names,
        cells.round(),
        cells / np.maximum(cells.sum(1, keepdims=True), 1e-9),
        ",.0f",
        ("Predicted", "Actual"),
    )


def roc_and_pr(rates: pa.Table, threshold: float) -> tuple[go.Figure, go.Figure]:
    now = rates.slice(max(int((rates["threshold"].to_numpy() >= threshold).sum()) - 1, 0), 1).to_pylist()[0]
    shown, unit = rates.take(thinned(len(rates))).to_pydict(), {"range": [-0.02, 1.02]}

    def curve(name: str, x: str, y: str, origin: list[float]) -> go.Figure:
        x_title, y_title = (column.replace("_", " ").capitalize() for column in (x, y))
        points = (origin + shown[x], {name: origin + shown[y]})
        return lines(*points, x_title, y_title, (now[x], now[y]), xaxis=unit, yaxis=unit, height=300)

    return curve("ROC", "false_positive_rate", "recall", [0]), curve("PR", "recall", "precision", [])


def contrast(rows: pa.Table, titles: Mapping[int, str], names: Sequence[str]) -> go.Figure:
    """Topics by their share in the chosen class against the rest."""
    shares = {names[1]: rows["share_in_class"].to_pylist(), names[0]: rows["share_in_rest"].to_pylist()}
    return bars([titles[topic] for topic in rows["topic"].to_pylist()], shares, "Mean share of a page", ".0%")


def funnel(counts: Mapping[str, int]) -> go.Figure:
    """On a log scale, as a directory may list a thousand times more than is drawn."""
    labels = [f"{count:,}" for count in counts.values()]
    trace = go.Funnel(
        y=[name.capitalize() for name in counts],
        x=np.log10(1 + np.array(list(counts.values()))),
        text=labels,
        textinfo="text",
        hoverinfo="y+text",
        marker_color=BLUE,
    )
    return _figure([trace], 280)


def _plane(traces: Sequence[Any], height: int, **layout: Any) -> go.Figure:
    return _figure(
        traces,
        height,
        xaxis={"visible": False} | layout.pop("xaxis", {}),
        yaxis={"visible": False} | layout.pop("yaxis", {}),
        **layout,
    )


def page_map(points: pa.Table, groups: Sequence[str], anchors: pa.Table, titles: Mapping[int, str]) -> go.Figure:
    """Pages as points, each carrying its URL, among the topics that pull on them."""
    x, y, of = points["x"].to_numpy().round(3), points["y"].to_numpy().round(3), np.array(groups, object)
    custom = np.array([[escape(url, quote=False)] for url in points["url"].to_pylist()], object)
    names, sizes = np.unique(of, return_counts=True)
    traces = [
        go.Scatter(
            x=x[of == name].tolist(),
            y=y[of == name].tolist(),
            customdata=custom[of == name].tolist(),
            name=short([name], 30)[0],
            mode="markers",
            marker={"size": 6, "opacity": 0.7},
            hovertemplate="%{customdata[0]}<extra></extra>",
        )
        for name in names[np.argsort(-sizes, kind="stable")]
    ]
    ends = anchors.to_pydict()
    sides = [
        "middle right"
        if across > 0.1
        else "middle left"
        if across < -0.1
        else "top center"
        if up > 0
        else "bottom center"
        for across, up in zip(ends["x"], ends["y"], strict=True)
    ]
    labels = short([titles[topic] if len(titles) <= 30 else topic for topic in ends["topic"]], 24)
    traces.append(
        go.Scatter(
            x=[1.05 * one for one in ends["x"]],
            y=[1.05 * one for one in ends["y"]],
            text=labels,
            mode="text",
            textposition=sides,
            showlegend=False,
            hoverinfo="skip",
        )
    )
    return _plane(traces, 600, xaxis={"range": [-1.7, 1.7]}, yaxis={"range": [-1.2, 1.2]}, legend={"orientation": "v"})


def neighbourhood(url: str, referrers: Sequence[str], targets: Sequence[str]) -> go.Figure:
    """Links run from left to right, through the page in the middle."""
    xs: list[float | None] = []
    ys: list[float | None] = []
    nodes = []
    for side, names, colour, position in (
        (-1, referrers, BLUE, "middle left"),
        (1, targets, ORANGE, "middle right"),
        (0, [url], GREY, "top center"),
    ):
        heights = [(len(names) - 1) / 2 - place for place in range(len(names))]
        xs += [value for _ in names for value in (side, 0, None)]
        ys += [value for height in heights for value in (height, 0, None)]
        labels = short([name.partition("://")[2] or name for name in names], 44) if side else None
        nodes.append(
            go.Scatter(
                x=[side] * len(names),
                y=heights,
                text=labels,
                textposition=position,
                mode="markers+text",
                marker={"size": 10 if side else 20, "color": colour},
                hovertemplate="%{customdata[0]}<extra></extra>",
                customdata=[[escape(name, quote=False)] for name in names],
                name={-1: "Links here", 1: "Linked from here", 0: "This page"}[side],
            )
        )
    edges = go.Scatter(
        x=xs,
        y=ys,
        mode="lines",
        line={"width": 1, "color": "rgba(139,147,161,0.5)"},
        hoverinfo="skip",
        showlegend=False,
    )
    return _plane([edges, *nodes], 110 + 24 * max(len(referrers), len(targets), 3), xaxis={"range": [-3.6, 3.6]})
