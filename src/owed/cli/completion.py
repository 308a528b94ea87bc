"""Completion scripts. They hold every command, flag and choice, so pressing Tab starts no Python."""

from argparse import Action, ArgumentParser, _SubParsersAction
from collections.abc import Iterator, Sequence
from shlex import quote

from msgspec import Struct

from owed.cli.parser import command_parser
from owed.cli.table import COMMANDS


class _Flag(Struct, frozen=True):
    name: str
    help: str
    takes_value: bool
    choices: tuple[str, ...]


class _Command(Struct, frozen=True):
    path: str
    """The words that lead to it: `owed compare programs`."""
    flags: tuple[_Flag, ...]
    words: dict[str, str]
    """Its subcommands or fixed arguments, with their help. Where there are none, files are offered."""


def script(shell: str) -> str:
    flags = (
        _Flag("--help", "list the commands", False, ()),
        _Flag("--version", "print the version", False, ()),
    )
    commands = [_Command("owed", flags, {name: summary for name, (summary, _) in COMMANDS.items()})]
    for name in COMMANDS:
        commands += _read(f"owed {name}", command_parser(name))
    return "\n".join(SHELLS[shell](commands))


def _read(path: str, parser: ArgumentParser) -> Iterator[_Command]:
    flags: list[_Flag] = []
    words: dict[str, str] = {}
    for action in parser._actions:
        choices = tuple(map(str, action.choices or ()))
        if isinstance(action, _SubParsersAction):
            words |= {each.dest: each.help or "" for each in action._choices_actions}
            for name, inner in action.choices.items():
                yield from _read(f"{path} {name}", inner)
        elif not action.option_strings:
            words |= dict.fromkeys(choices, "")
        else:
            names = (name for name in action.option_strings if name.startswith("--"))
            flags += (_Flag(name, _help(action), action.nargs not in (0, "?"), choices) for name in names)
    yield _Command(path, tuple(flags), words)


def _help(action: Action) -> str:
    values = vars(action) | {"choices": ", ".join(map(str, action.choices or ()))}
    return " ".join(((action.help or "") % values).split())


def _paths(commands: Sequence[_Command]) -> str:
    return "|".join(quote(command.path) for command in commands)


def _valued(commands: Sequence[_Command]) -> Iterator[tuple[str, tuple[str, ...]]]:
    for command in commands:
        yield from (
            (f"{command.path} {flag.name}", flag.choices) for flag in command.flags if flag.takes_value
        )


def _bash(commands: Sequence[_Command]) -> Iterator[str]:
    yield f"""\
_owed() {{
    local at=owed word offer current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}}
    COMPREPLY=()
    # Bash splits --flag=value into three words.
    [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD-2]}}
    [[ $current == = ]] && current=
    for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
        case "$at $word" in {_paths(commands)}) at="$at $word" ;; esac
    done
    case "$at $previous" in"""
    for key, choices in _valued(commands):
        yield f"        {quote(key)}) offer={quote(' '.join(choices))} ;;"
    yield '        *) case "$at ${current:0:1}" in'
    for command in commands:
        flags = " ".join(flag.name for flag in command.flags)
        yield f"            {quote(f'{command.path} -')}) offer={quote(flags)} ;;"
        if command.words:
            here = quote(f"{command.path} ")
            yield f"            {here}|{here}?) offer={quote(' '.join(command.words))} ;;"
    yield """\
        esac ;;
    esac
    for word in $offer; do
        [[ $word == "$current"* ]] && COMPREPLY+=("$word")
    done
    return 0
}
complete -o default -F _owed owed"""


def _zsh(commands: Sequence[_Command]) -> Iterator[str]:
    yield f"""\
#compdef owed
_owed() {{
    local at=owed word previous=${{words[CURRENT-1]}}
    local -a flags offer
    compset -P 1 '--*=' && previous=${{IPREFIX%=}}
    for word in "${{(@)words[2,CURRENT-1]}}"; do
        case "$at $word" in {_paths(commands)}) at="$at $word" ;; esac
    done
    case "$at $previous" in"""
    for key, choices in _valued(commands):
        action = f"compadd -- {' '.join(map(quote, choices))}" if choices else "_files"
        yield f"        {quote(key)}) {action}; return ;;"
    yield "    esac\n    case $at in"
    for command in commands:
        flags = " ".join(quote(f"{flag.name}:{flag.help}") for flag in command.flags)
        words = " ".join(quote(f"{word}:{text}".removesuffix(":")) for word, text in command.words.items())
        yield f"        {quote(command.path)}) flags=({flags}); offer=({words}) ;;"
    yield """\
    esac
    if [[ $PREFIX == -* ]]; then _describe option flags
    elif (( $#offer )); then _describe command offer
    else _files
    fi
}
if [[ ${funcstack[1]} == _owed ]]; then _owed "$@"; else compdef _owed owed; fi"""


def _fish(commands: Sequence[_Command]) -> Iterator[str]:
    yield f"""\
function __owed_at
    set -l at owed
    for word in (commandline -opc)[2..]
        contains -- "$at $word" {" ".join(_fish_text(command.path) for command in commands)}
        and set at "$at $word"
    end
    test "$at" = "$argv"
end"""
    for command in commands:
        start = f"complete -c owed -n '__owed_at {command.path}'"
        for word, text in command.words.items():
            yield f"{start} -f -a {_fish_text(word)} -d {_fish_text(text)}"
        for flag in command.flags:
            value = f" -x -a {_fish_text(' '.join(flag.choices))}" if flag.choices else " -r"
            yield f"{start} -l {flag.name[2:]}{value if flag.takes_value else ''} -d {_fish_text(flag.help)}"


def _fish_text(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


SHELLS = {"bash": _bash, "zsh": _zsh, "fish": _fish}
