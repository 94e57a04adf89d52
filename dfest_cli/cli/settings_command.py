"""A command whose flags come from declared settings, and whose help groups them by topic."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import click

from dfest_cli.cli.options import joined

if TYPE_CHECKING:
    from dfest_cli.config.about import Declaration


class SettingsCommand(click.Command):
    """The settings are read on first use, so that `dfest --help` need not import pydantic."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*self._flags, *super().get_params(ctx)]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from dfest_cli.config.about import Topic

        topic_of = {each.name: each.about.topic for each in self._declared}
        topic_of["out"] = Topic.FIRST_JOB
        lines: dict[Topic, list[tuple[str, str]]] = {topic: [] for topic in Topic}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (line := parameter.get_help_record(ctx)):
                lines[topic_of.get(str(parameter.name), Topic.RUNNING)].append(line)

        # One width for all the topics keeps their texts in one column.
        width = max(len(flag) for listed in lines.values() for flag, _ in listed)
        for topic, listed in lines.items():
            with formatter.section(topic):
                formatter.write_dl([(flag.ljust(width), text) for flag, text in listed])

    @cached_property
    def _declared(self) -> "list[Declaration]":
        """Those of the job itself come first, since they name the model and the table."""
        from dfest_cli.config.about import Flag, declarations
        from dfest_cli.config.job import FileSettings, Job

        flagged = [each for each in declarations(Job) if each.about.flag is not Flag.NONE]
        return sorted(flagged, key=lambda each: each.name in FileSettings.model_fields)

    @cached_property
    def _flags(self) -> list[click.Option]:
        return [_option(each) for each in self._declared]


def _option(setting: "Declaration") -> click.Option:
    """It gives None when it is left out, so that a config's value stands."""
    from dfest_cli.config.about import Flag

    names = [f"--{setting.name.replace('_', '-')}"]
    if setting.is_switch:
        return click.Option(names, is_flag=True, default=None, help=setting.help)
    readers: dict[Flag, Callable[..., Any]] = {
        Flag.LIST: joined,
        Flag.PAIRS: _pairs,
        Flag.REPEATED: _texts,
        Flag.PAIRS_OR_VALUE: _pairs_or_value,
    }
    option = partial(click.Option, names, metavar=setting.about.metavar, help=setting.help)
    if reader := readers.get(setting.about.flag):
        return option(multiple=True, callback=reader)
    return option()


def _texts(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
    return list(texts) or None


def _pairs(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
    """`a=1,b=2`, given once or several times."""
    pairs = {}
    for part in (part for text in texts for part in text.split(",")):
        name, _, value = part.rpartition("=")
        if not name.strip():
            remedy = "Write name=value, with no other comma."
            raise click.BadParameter(f"'{value}' has no name. {remedy}")
        pairs[name.strip()] = value.strip()
    return pairs or None


def _pairs_or_value(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
    is_one_value = len(texts) == 1 and "=" not in texts[0]
    return texts[0] if is_one_value else _pairs(context, option, texts)
