import subprocess
import sys

import numpy as np
import pytest

from minigpt_input.errors import InputError
from minigpt_input.testing.gradients import GradientMismatchError, check_gradients


def check_square(spoil, size=4):
    x = np.linspace(1, 2, size)
    errors = check_gradients(lambda: x**2, lambda upstream: spoil(2 * x * upstream), {"x": x})
    np.testing.assert_array_equal(x, np.linspace(1, 2, size))
    return errors


def test_a_right_gradient_passes_and_the_parameter_is_put_back():
    assert check_square(lambda gradient: {"x": gradient})["x"] < 1e-7


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda gradient: {"x": gradient * 1.001}, r"'x' is wrong at index \(0,\)"),
        (lambda gradient: {"x": gradient[::-1]}, "wrong"),
        (lambda gradient: {"x": gradient * np.nan}, "wrong"),
        (lambda gradient: {"x": gradient[:2]}, "shape"),
        (lambda gradient: {}, "no gradient"),
    ],
)
def test_a_wrong_gradient_fails(spoil, message):
    with pytest.raises(GradientMismatchError, match=message):
        check_square(spoil)


def test_one_lost_entry_in_thousands_is_found():
    with pytest.raises(GradientMismatchError, match="random direction"):
        check_square(lambda gradient: {"x": gradient * (np.arange(5000) != 1234)}, size=5000)


def test_what_cannot_be_checked_is_refused():
    with pytest.raises(InputError, match="float64"):
        check_gradients(lambda: 0, dict, {"x": np.ones(2, np.float32)})
    with pytest.raises(InputError, match="same output"):
        check_gradients(np.random.default_rng(0).random, dict, {"x": np.ones(2)})


def test_it_does_not_import_hypothesis():
    code = "from minigpt_input.testing import check_gradients; import sys; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "minigpt_input.testing.gradients" in modules
    assert "hypothesis" not in modules
