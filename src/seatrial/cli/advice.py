"""A message is written once for all commands, so its advice may name a flag of `replay` that this command lacks."""

import re

import click

_FLAG = re.compile(r"`[^`]*`|(?<![\w-])(--[a-z][a-z-]*)")
"""What stands in backticks is another command, and is passed over."""


def fitted(text: str) -> str:
    context = click.get_current_context(silent=True) if "--" in text else None
    root = context and context.find_root()
    if not (root and root.invoked_subcommand):
        return text
    own = _flags(root, root.invoked_subcommand)
    if "--at" in own and "--until" not in own and "--from" in own:
        text = _FLAG.sub(lambda found: "--at" if found[1] == "--until" else found[0], text)
    lacking = [flag for flag in dict.fromkeys(_FLAG.findall(text)) if flag and flag not in own]
    if foreign := [flag for flag in lacking if flag in _flags(root, "replay")]:
        return f"{text} [{root.invoked_subcommand} has no {' or '.join(foreign)}; `seatrial replay` does]"
    return text


def _flags(root: click.Context, name: str) -> set[str]:
    assert isinstance(root.command, click.Group)
    command = root.command.get_command(root, name)
    return {flag for param in (command.params if command else ()) for flag in (*param.opts, *param.secondary_opts)}
