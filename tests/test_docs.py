"""The README, docs and `--help` stay true: links lead somewhere, flags exist, and the examples print what is shown."""

import re
import shlex
import shutil

import click
import pytest
from click.testing import CliRunner

import seatrial
from docs import generate
from seatrial import plugin
from seatrial.cli.main import cli
from tests.support.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
OTHER_PAGES = [ROOT / "CHANGELOG.md", *sorted(ROOT.glob("examples/*/*.md"))]
COMMANDS = {name: cli.get_command(None, name) for name in cli.list_commands(None)}
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
TEXT_SUFFIXES = {".py", ".js", ".html", ".go", ".yaml", ".md"}
OUTPUT_FLAGS = ("--out", "--path", "--mapping")
NOT_RUN = {
    "serve",
    "record",
    "import",
    "sync",
    "federate",
    "sweep",
    "--check",
    "--backend",
    "--scheduler-binary",
    "--allow-extenders",
    "-",
}
"""These need a cluster, never end or start many processes; tests of their own run them."""
FOREIGN_FLAGS = {
    "--master",
    "--output-directory",
    "--controllers",
    "--use-service-account-credentials",
}
"""Flags of other programs that the docs name on their own."""


def named(page):
    return page.relative_to(ROOT).as_posix()


def blocks_of(page):
    return BLOCK.findall(page.read_text())


def commands_in(script):
    """The words after `seatrial` of each command, but for synopses."""
    for name, value in re.findall(r'^(\w+)="(-.*)"$', script, re.MULTILINE):
        script = script.replace(f"${name}", value)
    for line in script.replace("\\\n", " ").splitlines():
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


def examples_in(page):
    """Each shell block, after the page's earlier variables, with the output that the page shows for it."""
    blocks, variables = blocks_of(page), ""
    for (language, block), (next_language, next_block) in zip(blocks, [*blocks[1:], ("end", "")], strict=False):
        if language == "console":
            yield block, re.sub(r"^\$ .*\n", "", block.replace("\\\n", " "), flags=re.MULTILINE)
        elif language == "sh":
            yield variables + block, "" if next_language else next_block
            variables += "".join(re.findall(r'^\w+=".*"\n', block, re.MULTILINE))


def files_in(page):
    """Blocks whose first line is a comment that names their file."""
    return {found[1]: block for _, block in blocks_of(page) if (found := re.match(r"# (\w+\.(?:py|yaml))\b", block))}


def programs_in(page):
    """Python blocks that import what they use."""
    blocks = [block for language, block in blocks_of(page) if language == "python"]
    return [block for block in blocks if re.match("import |from ", block)]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def folder_of(script):
    found = re.search(r"^cd (examples/\S+)", script, re.MULTILINE)
    return found[1] if found else "."


def runs_here(words, page, folder):
    inputs = [word.rpartition("=")[2] for word, flag in zip(words[1:], words, strict=False) if flag not in OUTPUT_FLAGS]
    files = [word for word in inputs if re.search(r"^examples/|\.(ya?ml|jsonl?|gz|zst|csv|py)$|/$", word)]
    is_ours = all(
        word.startswith("examples/") or word in files_in(page) or (folder != "." and (ROOT / folder / word).exists())
        for word in files
    )
    return files and is_ours and NOT_RUN.isdisjoint(words) and not re.search(r"[${*]", "".join(words))


def has_commands_to_run(page):
    scripts = [script for script, _ in examples_in(page)]
    return any(runs_here(words, page, folder_of(script)) for script in scripts for words in commands_in(script))


def parse(words):
    name, *arguments = words
    COMMANDS[name].make_parser(click.Context(COMMANDS[name], **cli.context_settings)).parse_args(arguments)


def one_line(text):
    return " ".join(text.split())


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("my-*scheduler"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", PAGES + OTHER_PAGES, ids=named)
def test_links_lead_to_a_page_and_heading(page):
    text = BLOCK.sub("", page.read_text())
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", text) + re.findall(r'<img src="([^"]+)"', text):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_files_of_the_repository_that_are_named_exist(page):
    paths = re.findall(r"[`\s]((?:src|docs|examples|tests|deploy|benchmarks)/[\w./-]*\w)[`\s]", page.read_text())
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_pages_that_other_files_name_exist():
    folders = ("src", "tests", "examples", "deploy", "benchmarks")
    files = [file for folder in folders for file in (ROOT / folder).rglob("*") if file.suffix in TEXT_SUFFIXES]
    mentions = [
        (file, ROOT / path, anchor)
        for file in [*files, ROOT / "Makefile", ROOT / ".gitignore", ROOT / "pyproject.toml"]
        for path, anchor in re.findall(r"(?<![\w/])(docs/[\w/-]+\.md)(?:#([\w-]+))?", file.read_text())
    ]
    assert mentions
    for file, page, anchor in mentions:
        assert page.exists(), file
        assert not anchor or anchor in anchors_of(page), file


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [named(page) for page in PAGES[1:] if f"({named(page)})" not in readme] == []


def test_the_generated_reference_is_up_to_date():
    for page, text in generate.pages().items():
        assert page.read_text() == text, "run `make docs`"


@pytest.mark.parametrize(("module", "page"), [(seatrial, "python.md"), (plugin, "plugin-api.md")])
def test_the_reference_has_every_public_name(module, page):
    words = re.findall(r"\w+", (generate.REFERENCE / page).read_text())
    assert set(module.__all__) - set(words) == set()


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_commands_use_flags_that_exist(page):
    for script, _ in examples_in(page):
        for words in commands_in(script):
            parse(words)


@pytest.mark.parametrize("name", COMMANDS)
def test_examples_in_help_use_flags_that_exist(name):
    examples = list(commands_in(COMMANDS[name].help))
    assert examples
    for words in examples:
        parse(words)


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_flags_in_the_text_exist(page):
    known = {flag for each in COMMANDS.values() for param in each.params for flag in param.opts + param.secondary_opts}
    for script in [*ROOT.glob("examples/*/*.py"), *ROOT.glob("benchmarks/*.py")]:
        known.update(re.findall(r'"(--[a-z-]+)"', script.read_text()))
    flags = set(re.findall(r"`(--[a-z][a-z-]*)", BLOCK.sub("", page.read_text())))
    assert flags - known - FOREIGN_FLAGS == set()


@pytest.mark.parametrize("page", [*filter(has_commands_to_run, PAGES)], ids=named)
def test_commands_on_the_examples_print_what_is_shown(page, checkout, monkeypatch):
    for name, text in files_in(page).items():
        (checkout / name).write_text(text)
    for script, shown in examples_in(page):
        monkeypatch.chdir(checkout / folder_of(script))
        commands = list(commands_in(script))
        runnable = [words for words in commands if runs_here(words, page, folder_of(script))]
        printed = ""
        for words in runnable:
            done = CliRunner().invoke(cli, words, catch_exceptions=False)
            assert done.exit_code == 0 or ("--fail-if" in words and done.exit_code == 1), (words, done.stderr)
            assert done.output
            printed += done.output
        if commands and runnable == commands:
            lines = [one_line(line) for line in shown.splitlines() if line.strip() != "..."]
            assert [line for line in lines if line not in one_line(printed)] == [], printed


@pytest.mark.parametrize("page", [*filter(programs_in, PAGES)], ids=named)
def test_python_that_stands_alone_runs(page, checkout, monkeypatch):
    monkeypatch.chdir(checkout / folder_of(page.read_text()))
    for program in programs_in(page):
        exec(compile(program, page.name, "exec"), {"__name__": "example"})


def test_the_files_that_extend_seatrial_still_load():
    text = (ROOT / "docs/development/extending.md").read_text()
    actor, kind, _ = files = [{} for _ in range(3)]
    for names, code in zip(files, re.findall(r'```py\n(""".*?)```', text, re.DOTALL), strict=True):
        exec(code, names)
    assert not actor["NodeLabeller"].__abstractmethods__
    assert kind["RACK"].resource == "racks.example.com"
