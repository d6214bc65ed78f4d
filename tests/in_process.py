"""The real command and the real app in the test's own process, which saves seconds each time."""

from contextlib import contextmanager

from rich.progress import Progress
from starlette.testclient import TestClient
from typer.testing import CliRunner

from ucc.cli import app
from ucc_service.api.app import create_app
from ucc_service.home import Home
from ucc_trainer.fitting.fitter import Fitter

TINY = [
    "--preset=fast",
    *(f"--set={each}" for each in ("dim=4", "steps=2", "student_steps=1", "validate=false")),
]


def command(home, *arguments):
    """Raises what `ucc` would show as its error."""
    arguments = [*map(str, arguments), f"--home={home}"]
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def client(home):
    headers = {"Authorization": f"Bearer {Home(home).admin_key()}"}
    return TestClient(create_app(Home(home)), headers=headers)


class LastingFitter(Fitter):
    """The real one, kept open so that each retrain need not load torch again."""

    def close(self):
        pass


@contextmanager
def lasting_fitter():
    fitter = LastingFitter("cpu", Progress(disable=True))
    try:
        yield fitter
    finally:
        Fitter.close(fitter)
