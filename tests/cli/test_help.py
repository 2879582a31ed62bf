import shlex

import pytest
import typer

from helpers import peerscope
from peerscope.cli.main import app


def commands(group, *parents):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if hasattr(command, "commands"):
            yield from commands(command, *parents, name)
        else:
            yield pytest.param([*parents, name], command, id=" ".join([*parents, name]))


@pytest.mark.parametrize(("names", "command"), list(commands(typer.main.get_command(app))))
def test_every_command_has_examples_with_its_own_flags(names, command):
    lines = [line for line in command.help.splitlines() if line.startswith("  peerscope ")]
    flags = {flag for param in command.params for flag in (*param.opts, *param.secondary_opts)}
    assert lines
    for words in map(shlex.split, lines):
        assert words[1 : len(names) + 1] == names
        assert {word for word in words if word.startswith("-")} <= flags


def test_the_shell_completes_commands_and_flags():
    for typed, offered in (("study reb", ["rebuttals"]), ("report --pl", ["--plots"])):
        env = {"_PEERSCOPE_COMPLETE": "complete_bash", "COMP_WORDS": f"peerscope {typed}"}
        assert peerscope(**env, COMP_CWORD="2").stdout.split() == offered
