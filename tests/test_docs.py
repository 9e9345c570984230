"""The README and docs stay true: links lead somewhere, commands parse, and those on the examples run."""

import re
import shlex
import shutil
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from seatrial.cli.main import cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
OUTPUT_FLAGS = ("--out", "--path", "--mapping")
NOT_RUN = {
    "serve",
    "record",
    "import",
    "sync",
    "federate",
    "--backend",
    "--scheduler-binary",
    "--dask",
    "--allow-extenders",
    "-",
}
"""These need a cluster or never end; tests of their own run them."""


def named(page):
    return page.name


def commands_in(page):
    """The words after `seatrial` of each command in a shell block, but for synopses."""
    for language, block in BLOCK.findall(page.read_text()):
        for line in block.replace("\\\n", " ").splitlines() if language in ("sh", "console") else ():
            found = re.search(r"(?:^|[|&$] |\w=\S+ )\s*seatrial ([a-z].*)", line)
            if found and not re.search(r"\bSOURCE\b|\bRECORDING\b|\[-", line):
                words = shlex.shlex(found[1], posix=True, punctuation_chars="|&<>;")
                words.whitespace_split = True
                yield list(_until_operator(words))


def _until_operator(words):
    for word in words:
        if not word.strip("|&<>;"):
            return
        yield word


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def runs_here(words):
    inputs = [word.rpartition("=")[2] for word, flag in zip(words[1:], words, strict=False) if flag not in OUTPUT_FLAGS]
    files = [
        word
        for word in inputs
        if word.startswith("examples/") or re.search(r"\.(ya?ml|jsonl?|gz|zst|csv|py)$|/$", word)
    ]
    is_ours = files and all(word.startswith("examples/") and "{" not in word and "*" not in word for word in files)
    return is_ours and NOT_RUN.isdisjoint(words) and "$" not in "".join(words)


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_links_lead_to_a_page_and_heading(page):
    text = BLOCK.sub("", page.read_text())
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", text) + re.findall(r'<img src="([^"]+)"', text):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_lists_every_page_and_the_command_table_every_command():
    readme, table = PAGES[0].read_text(), (ROOT / "docs" / "commands.md").read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
    assert [name for name in cli.list_commands(None) if not re.search(rf"`(seatrial )?{name}`", table)] == []


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_commands_use_flags_that_exist(page):
    for name, *arguments in commands_in(page):
        command = cli.get_command(None, name)
        assert command, name
        context = click.Context(command, **cli.context_settings)
        command.make_parser(context).parse_args(arguments)


@pytest.mark.parametrize("page", [page for page in PAGES if any(map(runs_here, commands_in(page)))], ids=named)
def test_commands_on_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for words in filter(runs_here, commands_in(page)):
        done = CliRunner().invoke(cli, words, catch_exceptions=False)
        assert done.exit_code == 0 or ("--fail-if" in words and done.exit_code == 1), (words, done.stderr)
        assert done.stdout or done.stderr
