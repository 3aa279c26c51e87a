import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from crawlscope.api import AllSettings, Corpus, View
from crawlscope.cli.main import main
from crawlscope.sources.sample import write_sample

ROOT = Path(__file__).parents[1]
DOCS = [ROOT / "README.md", *ROOT.glob("docs/*.md")]


def settings_table():
    """The reference's table. After changing a setting, paste what this gives."""
    rows = []
    for name, rule in AllSettings.rules().items():
        default = rule.default
        shown = "" if default in ("", ()) else "on" if default is True else "off" if default is False else default
        choices = f" One of {', '.join(rule.choices)}." if rule.choices and len(rule.choices) < 5 else ""
        rows.append(f"| `{name}` | {shown} | {rule.help}{choices} |")
    return "\n".join(rows)


def test_the_tutorial_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CRAWLSCOPE_WORKSPACE", str(tmp_path / "workspace"))
    shutil.move(write_sample(tmp_path / "crawl", n_sites=120)[-1], "labels.csv")
    text = (ROOT / "docs/tutorial.md").read_text()
    commands = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines()
    assert len(commands) > 10
    for command in commands:
        result = CliRunner().invoke(main, shlex.split(command)[1:], catch_exceptions=False)
        assert result.exit_code == 0 and result.output, command
    assert "LDAvis" in Path("report.html").read_text()
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], {})
    assert "chi2" in capsys.readouterr().out


def test_the_reference_has_every_setting_command_and_method():
    text = (ROOT / "docs/reference.md").read_text()
    assert settings_table() in text
    assert [name for name in main.commands if f"`{name}" not in text] == []
    assert [name for name in vars(Corpus) if not name.startswith("_") and f"`{name}(" not in text] == []
    assert [name for name in vars(View) if not name.startswith("_") and f"`{name}" not in text] == []


@pytest.mark.parametrize("path", DOCS, ids=lambda path: path.name)
def test_links_and_options_in_the_docs_exist(path):
    text = path.read_text()
    assert [link for link in re.findall(r"\]\(((?!http)[^)#]+)", text) if not (path.parent / link).exists()] == []
    for name, rest in re.findall(r"^crawlscope (\w+)(.*)", text, re.MULTILINE):
        known = {flag for option in main.commands[name].params for flag in option.opts}
        assert set(re.findall(r"--[\w-]+", rest)) <= known
