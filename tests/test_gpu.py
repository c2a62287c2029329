"""The CUDA path. Without a GPU, only the first test runs."""

from contextlib import contextmanager, nullcontext

import pytest
import torch
from helpers import SAMPLE, TINY, bidaf
from torch.overrides import TorchFunctionMode

from bidaf import Reader
from bidaf.data import read_examples
from bidaf.training.learner import Learner

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
READS = {"item", "tolist", "numpy", "cpu", "nonzero", "__bool__", "__int__", "__float__", "__index__"}


class NoReading(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        assert function.__name__ not in READS
        return function(*args, **(kwargs or {}))


@contextmanager
def no_waiting():
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.fixture(params=["bidaf", "transformer"])
def train_under(request, tiny_encoder, run, monkeypatch):
    """Trains with every step but the first, which sets things up, inside a guard."""

    def train(guard, device):
        learn, steps = Learner.learn, []

        def guarded(self, windows, step, in_lanes):
            steps.append(step)
            with guard() if step else nullcontext():
                return learn(self, windows, step, in_lanes)

        monkeypatch.setattr(Learner, "learn", guarded)
        flags = ["--encoder", "bidaf" if request.param == "bidaf" else tiny_encoder, "--device", device]
        flags += ["--adversarial", "--domains", "clusters", "--shuffle_examples", 1, "--teacher", run]
        flags += ["--glove_file", f"hf:{tiny_encoder}"] * (request.param == "bidaf")
        bidaf("train", "-n", "a", *TINY, *flags, "--batch_size", 16, "--num_epochs", 0.1)
        return steps

    return train


def test_a_step_reads_no_tensor(train_under, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)  # so that it takes a GPU's way, where the two differ
    assert train_under(NoReading, "cpu") == [0, 1, 2]


@needs_gpu
def test_a_step_never_waits_for_the_gpu(train_under):
    assert train_under(no_waiting, "cuda") == [0, 1, 2]


@needs_gpu
def test_the_gpu_scores_as_the_cpu_does(run):
    pairs = [(example.question, example.context) for example in read_examples([SAMPLE / "dev.json"])]
    on_cpu, on_gpu = (
        [answer.score for answer in Reader.load(run, device=device, precision="float32").answer_many(pairs)]
        for device in ("cpu", "cuda")
    )
    assert on_gpu == pytest.approx(on_cpu, abs=0.05)  # cuDNN's LSTM works in TF32
