"""The command line. Commands import their work when they run, so that `--help` is instant."""

import errno
import io
import sys
import warnings
from typing import Any

import click

from dfest_cli import __version__
from dfest_cli.cli.check import check
from dfest_cli.cli.check_explainer import check_explainer
from dfest_cli.cli.explain import explain
from dfest_cli.cli.init import init
from dfest_cli.cli.list_ import list_
from dfest_cli.cli.merge import merge
from dfest_cli.cli.report import report
from dfest_cli.cli.run import run
from dfest_cli.cli.sweep import sweep
from dfest_cli.cli.terminal import printable, remark
from dfest_cli.errors import Outage, UserError

# These are exit statuses.
WORK_FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130


def _resume(context: click.Context) -> str:
    return f"Finished work is kept: {context.meta.get('resume', 'run the same command')} to go on."


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # a pipe's encoding may lack a user's letters
                stream.reconfigure(errors="backslashreplace")
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: remark(f"Warning: {message}")
                return super().invoke(ctx)
        except UserError as error:
            message, status = f"Error: {error}", BAD_INPUT
        except Outage as outage:
            message, status = f"Error: {printable(str(outage))}", WORK_FAILED
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except OSError as error:
            remedy = (
                _resume(ctx) if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else ""
            )
            place = f"{error.filename}: " if error.filename else ""
            message, status = f"Error: {place}{error.strerror or error}. {remedy}", BAD_INPUT
        except MemoryError:
            remedy = "Give a sample of the table's rows, fewer columns, or fewer --jobs."
            message, status = f"Error: this does not fit in memory. {remedy}", BAD_INPUT
        except KeyboardInterrupt:
            message, status = f"\nStopped. {_resume(ctx)}", INTERRUPTED
        click.echo(message.rstrip(), err=True)
        sys.exit(status)


@click.group(
    cls=_Commands,
    commands=[explain, run, sweep, report, merge, check, init, list_, check_explainer],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="dfest")
def main() -> None:
    """Find the feature combinations that flip a classifier, and benchmark explainers."""
