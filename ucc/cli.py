"""The `ucc` command."""

import io
import os
import sys

from typer import Typer

from ucc.commands import model_commands, service_commands
from ucc.commands.terminal import err
from ucc_model.errors import UserError

TRAINING_MODULES = {"torch", "polars", "fastexcel", "bs4", "joblib", "threadpoolctl"}

app = Typer(
    help="Train and serve top-20 lists.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(model_commands.app)
app.add_typer(service_commands.app)


def main() -> None:
    # torch's and FAISS's threads spin while they wait, which is ruinous beside a busy service.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an ASCII terminal must not stop a run
    try:
        app(prog_name="ucc")
    except ModuleNotFoundError as error:
        if error.name not in TRAINING_MODULES:
            raise
        err.print(f"Error: this needs {error.name}. Add the extra: pip install '.[train]'")
        sys.exit(1)
    except (UserError, OSError) as error:
        err.print(f"Error: {error}")
        sys.exit(1)
