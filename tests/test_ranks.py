"""The fitting process as `ucc train` starts it. torch_side/test_distributed.py checks the maths."""

from rich.progress import Progress

from tests.torchrun import run_two_ranks
from ucc_trainer.fitting.fitter import Fitter


def test_ucc_train_under_torchrun_publishes_one_model(sample, tmp_path):
    short = ["dim=8", "steps=4", "student_steps=2", "validate=false"]
    options = ["--preset=fast", *(f"--set={each}" for each in short), "--device=cpu"]
    done = run_two_ranks("ucc", "train", sample[0], *options, "--home", tmp_path)
    assert "in 2 processes" in done.stderr
    assert done.stdout.count("is live") == 1


def test_torch_takes_no_more_threads_than_the_process_has_cpus(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # joblib counts this as it does a cgroup's quota
    with Fitter("cpu", Progress(disable=True)) as fitter:
        assert fitter.hardware.endswith("with 1 thread")
