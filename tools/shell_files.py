"""Write man/ and completions/ from the commands' definitions: `make shell-files`."""

import inspect
import sys
from pathlib import Path

import click
from click.shell_completion import get_completion_class

from phylomds import __version__
from phylomds.cli.main import COMMANDS, GROUPS, phylomds

COMPLETIONS = {"bash": "phylomds.bash", "zsh": "_phylomds", "fish": "phylomds.fish"}
EXIT_STATUS = "0 on success, 1 for bad data, 2 for bad usage, 130 on interrupt and 143 on SIGTERM."


def roff(text):
    """One line of plain text, whatever it begins with."""
    return r"\&" + " ".join(text.split()).replace("\\", r"\e").replace("-", r"\-").replace(
        "`", r"\(ga"
    )


def items(pairs):
    return "\n".join(f".TP\n.B {roff(term)}\n{roff(text)}" for term, text in pairs)


def man_page(context, extra_sections):
    command, name = context.command, context.command_path.replace(" ", "-")
    text, _, example = f"{inspect.cleandoc(command.help)}{command.epilog or ''}".replace(
        "\b", ""
    ).partition("Example:")
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    options = (param.get_help_record(context) for param in command.get_params(context))
    sections = {
        "NAME": f"{name} \\- {roff(command.get_short_help_str(100))}",
        "SYNOPSIS": f".B {roff(usage)}",
        "DESCRIPTION": "\n.PP\n".join(map(roff, text.strip().split("\n\n"))),
        "OPTIONS": items(record for record in options if record and record[1]),
        "EXAMPLE": roff(example),
        "EXIT STATUS": EXIT_STATUS,
        **extra_sections,
    }
    body = "".join(f".SH {title}\n{content}\n" for title, content in sections.items())
    return f'.TH {name.upper()} 1 "" "phylomds {__version__}" "User Commands"\n.nh\n.ad l\n{body}'


def shell_files():
    """The text of each file, by its path."""
    top = phylomds.make_context("phylomds", [], resilient_parsing=True)
    commands = {name: phylomds.get_command(top, name) for name in COMMANDS}
    listing = {
        title.upper(): items(
            (f"phylomds-{n}(1)", commands[n].get_short_help_str(100)) for n in names
        )
        for title, names in GROUPS.items()
    }
    files = {"man/phylomds.1": man_page(top, listing)}
    for name, command in commands.items():
        context = click.Context(command, top, name, **command.context_settings)
        files[f"man/phylomds-{name}.1"] = man_page(context, {"SEE ALSO": ".BR phylomds (1)"})
    for shell, name in COMPLETIONS.items():
        completion = get_completion_class(shell)(phylomds, {}, "phylomds", "_PHYLOMDS_COMPLETE")
        files[f"completions/{name}"] = completion.source_template % completion.source_vars()
    return files


if __name__ == "__main__":
    for path, text in shell_files().items():
        target = Path(sys.argv[1], path)
        target.parent.mkdir(exist_ok=True)
        target.write_text(text)
