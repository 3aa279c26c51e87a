"""What 0.1.0 documented still works. `released.json` lists its flags, fields, methods, settings and steps."""

import inspect
import json
from pathlib import Path

import pytest

from crawlscope.api import AllSettings, Corpus
from crawlscope.cli.main import main
from crawlscope.sources.sample import DATES

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    made = Corpus(workspace=tmp_path_factory.mktemp("released"), engine="local")
    made.add_sample(n_sites=60)
    return made


def lacking(listed, present):
    return set(listed.split()) - set(present)


def test_every_command_keeps_its_flags():
    for name, flags in RELEASED["flags"].items():
        present = [flag for option in main.commands[name].params for flag in (*option.opts, *option.secondary_opts)]
        assert not lacking(flags, present), name


def test_every_command_keeps_its_json_fields(kept, cli):
    for command, fields in RELEASED["json"].items():
        printed = cli(kept, *command.split(), "--json")
        assert not lacking(fields, printed[0] if isinstance(printed, list) else printed), command
    assert not [step for step, fields in RELEASED["run"].items() if lacking(fields, printed[step])]


def test_every_method_keeps_its_parameters_in_order():
    for name, listed in RELEASED["methods"].items():
        released = listed.split()[1:]
        assert [one for one in inspect.signature(getattr(Corpus, name)).parameters if one in released] == released, name


def test_every_setting_takes_its_documented_default():
    assert AllSettings(**RELEASED["settings"]) == AllSettings()
    assert json.loads(json.dumps(AllSettings().spelled())).items() >= RELEASED["settings"].items()


def test_every_step_is_known_by_its_name(kept):
    settings = {"topics": 4, "since": DATES[0], "vary": "trees", "value": ["2", "3"], "positive": "Shopping"}
    for step in RELEASED["steps"].split():
        assert kept.explain(step, **settings)[-1].as_row()["step"] == step
        assert kept.result(step, **settings).name == step


def test_the_classifier_is_read_by_key_and_a_score_by_field(kept):
    assert kept.classifier(positive="Shopping")["label_counts"].keys() == {"the rest", "Shopping"}
    found = kept.score("a silk dress", positive="Shopping")
    assert found.predicted in ("the rest", "Shopping") and 0 <= found.score <= 1
    assert found.drivers.column_names == ["term", "effect"]
