"""Each example's class, and the split of whole sites into train, validation and test."""

import itertools
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlscope import tables
from crawlscope.errors import InputError, MissingDataError
from crawlscope.kernels import kernel
from crawlscope.models.metrics import TEST, TRAIN, VALIDATION
from crawlscope.results import Table
from crawlscope.settings import Settings
from crawlscope.steps import Step, Task, Work
from crawlscope.store import labels
from crawlscope.text.labels import PageLabels
from crawlscope.text.selection import Selection, under

HELD_OUT_SHARE = 0.1
MAX_CLASSES = 500


@dataclass(frozen=True)
class Classes(Step):
    """`class` is a place in `names`, or -1. With `binary`, class 1 is the positive one."""

    name = "classes"
    title = "Classes and split"
    reads = (Selection, PageLabels)
    uses = (*Settings.in_group("classes"), "split_seed")
    requires = "labels"

    names: list[str]
    binary: bool
    label_counts: dict[str, int]
    unlabelled: int
    in_several: int
    split_note: str

    classes_table = Table(example="int32", **{"class": "int32"}, part="int8")

    @classmethod
    def build(cls, work: Work) -> "Classes":
        return work.call(_assign)


def _assign(task: Task) -> Classes:
    selection, settings = task[Selection], task.settings
    n_examples = selection.examples
    page_labels = task[PageLabels]
    _require_known(
        page_labels.labels_table.read(["label"]), (*settings.positive, *settings.negative, *settings.exclude)
    )
    sql = "select example, label from {members} join {labels} using (page)"
    rows = tables.select(sql, members=selection.members_table.files, labels=page_labels.labels_table.files)

    def having(chosen: tuple[str, ...]) -> np.ndarray:
        found = np.zeros(n_examples, bool)
        found[rows["example"].filter(under(rows, chosen)).to_numpy()] = True
        return found

    rows = rows.filter(~having(settings.exclude)[rows["example"].to_numpy()])
    classes, in_several = np.full(n_examples, -1, np.int32), 0
    if settings.positive:
        classes[having(settings.negative) if settings.negative else rows["example"].to_numpy()] = 0
        classes[having(settings.positive)] = 1
        names = [" + ".join(settings.negative) or "the rest", " + ".join(settings.positive)]
    elif settings.negative:
        raise InputError("Negative labels need a positive label to be set against.")
    else:
        names, in_several = _all_classes(rows, classes)
    sizes = np.bincount(classes[classes >= 0], minlength=len(names))
    if len(names) < 2 or not sizes.all():
        found = ", ".join(f"{name}: {size:,}" for name, size in zip(names, sizes, strict=True)) or "none"
        raise MissingDataError(f"Two classes are needed, and the selected pages have {found}. Label more pages.")
    units, draws = selection.examples_table.arrays("unit", "draw")
    parts = split(classes, units, draws, settings.split_seed)
    tables.write(
        {"example": np.arange(n_examples, dtype=np.int32), "class": classes, "part": parts},
        Classes.classes_table.part(task.out),
    )
    shares = np.bincount(classes[(parts == TEST) & (classes >= 0)], minlength=len(names)) / sizes
    off = [f"{name} {share:.0%}" for name, share in zip(names, shares, strict=True) if not 0.05 <= share <= 0.2]
    return Classes(
        task.out,
        names=names,
        binary=bool(settings.positive),
        label_counts=dict(zip(names, sizes.tolist(), strict=True)),
        unlabelled=int((classes < 0).sum()) - in_several,
        in_several=in_several,
        split_note=f"The test set cannot hold close to 10% of every class: {', '.join(off[:8])}." if off else "",
    )


def _require_known(page_labels: pa.Table, chosen: tuple[str, ...]) -> None:
    known = pc.unique(page_labels["label"]).to_pylist()
    for one in chosen:
        if not any(labels.is_under(label, [one]) for label in known):
            similar = [label for label in known if one.lower() in label.lower()]
            listed = sorted(set(similar or [label.partition("/")[0] for label in known]))
            raise InputError(f"No page has the label {one!r}. The labels include: {', '.join(listed[:25]) or 'none'}.")


def _all_classes(rows: pa.Table, classes: np.ndarray) -> tuple[list[str], int]:
    """Fill in a class for each label at the first depth where labels differ. Pages in several get none."""
    encoded = rows["label"].combine_chunks().dictionary_encode()
    paths = [label.split("/") for label in encoded.dictionary.to_pylist()]
    levels = zip(*paths, strict=False)
    depth = 1 + len(list(itertools.takewhile(lambda names: len({name.lower() for name in names}) == 1, levels)))
    spelled = {"/".join(path[:depth]).lower(): "/".join(path[:depth]) for path in sorted(paths)}
    numbers = {name: number for number, name in enumerate(sorted(spelled))}
    of_row = np.array([numbers["/".join(path[:depth]).lower()] for path in paths], np.int32)[encoded.indices.to_numpy()]
    examples = rows["example"].to_numpy()
    classes[examples] = of_row
    several = np.unique(examples[classes[examples] != of_row])
    classes[several] = -1
    used, classes[classes >= 0] = np.unique(classes[classes >= 0], return_inverse=True)
    if len(used) > MAX_CLASSES:
        raise MissingDataError(
            f"The labels give {len(used):,} classes, and the limit is {MAX_CLASSES}. Choose a positive label."
        )
    return [spelled[name] for name in np.array(sorted(spelled), object)[used]], len(several)


def split(classes: np.ndarray, units: np.ndarray, draws: np.ndarray, seed: int) -> np.ndarray:
    """Each example's part. Examples of one unit are adjacent, and share their `draws`."""
    starts = np.flatnonzero(np.diff(units, prepend=-1, append=-1))
    salt = np.random.default_rng(seed).integers(1 << 62, dtype=np.uint64) * np.uint64(2) + np.uint64(1)
    order = np.argsort(draws[starts[:-1]].view(np.uint64) * salt, kind="stable")
    parts = np.full(len(classes), TRAIN, np.int8)
    for held_out in (TEST, VALIDATION):
        _hold_out(classes, starts, order, parts, held_out)
    return parts


@kernel
def _hold_out(classes: np.ndarray, starts: np.ndarray, order: np.ndarray, parts: np.ndarray, held_out: int) -> None:
    """Take each unit in turn if it brings the classes nearer their shares, and leaves each of them some training."""
    sizes = np.bincount(classes[classes >= 0])
    left = np.bincount(classes[(classes >= 0) & (parts == TRAIN)], minlength=len(sizes))
    wanted = np.maximum(sizes * HELD_OUT_SHARE, 1.0)
    missing, found = wanted.copy(), np.zeros(len(sizes), np.int64)
    for unit in order:
        if parts[starts[unit]] != TRAIN:
            continue
        found[:] = 0
        for one in classes[starts[unit] : starts[unit + 1]]:
            found[one] += one >= 0
        gain = 0.0
        for one in range(len(sizes)):
            gain += (abs(missing[one]) - abs(missing[one] - found[one])) / wanted[one]
            gain -= np.inf if 0 < left[one] <= found[one] else 0.0
        if gain > 0:
            parts[starts[unit] : starts[unit + 1]] = held_out
            missing -= found
            left -= found
