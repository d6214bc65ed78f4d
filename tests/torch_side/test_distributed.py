"""Two ranks against one process, for each loss in each number format."""

import json

import pytest

from tests.torch_side.planted import FORMATS, VARIANTS
from tests.torchrun import run_two_ranks

# Relative gaps. Over six seeds the largest were 3e-7 in fp32, and in 16 bits 0.002 for the
# gradient and 0.044 for the items: Adam turns a rounded sign into a whole step.
LIMITS_FP32 = {"gradient": 1e-4, "items": 0.01}
LIMITS_16_BITS = {"gradient": 0.02, "items": 0.2}


@pytest.fixture(scope="module")
def gaps():
    seed = 0
    return json.loads(run_two_ranks("tests.torch_side.two_ranks", seed).stdout)


@pytest.mark.parametrize("formats", FORMATS)
@pytest.mark.parametrize("variant", VARIANTS)
def test_two_ranks_train_the_model_that_one_does(variant, formats, gaps):
    gap = gaps[f"{variant} {formats}"]
    limits = LIMITS_FP32 if formats == "fp32" else LIMITS_16_BITS
    # Adam hides a wrong scale, so the model alone would not show one.
    assert gap["gradient"] < limits["gradient"]
    assert gap["items"] < limits["items"]
