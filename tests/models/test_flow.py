import pytest
import torch

from roomwright.models import flow
from roomwright.scans.config import SAMPLING


def test_velocity_is_minus_the_derivative_of_the_path():
    clean, noise = torch.randn(2, 3, 5, dtype=torch.float64, generator=torch.manual_seed(0))

    def at(time):
        return flow.noised(clean, noise, torch.full((3,), time, dtype=torch.float64))

    torch.testing.assert_close(flow.velocity(at(0.6), clean, 0.6), clean - noise)
    torch.testing.assert_close(flow.velocity(at(0.6), clean, 0.6), -(at(0.601) - at(0.599)) / 0.002)


def test_the_exact_denoiser_of_a_gaussian_carries_noise_to_that_gaussian():
    mean, deviation = 2.0, 0.5

    def denoise(noisy, time):
        gain = (1 - time) * deviation**2 / ((1 - time) ** 2 * deviation**2 + time**2)
        return mean + gain * (noisy - (1 - time) * mean)

    noise, means = torch.linspace(-2, 2, 9), torch.full((9,), mean)
    assert flow.sample(denoise, means, noise, torch.linspace(1, 0, 2000)[1:-1].tolist()) == pytest.approx(
        mean + deviation * noise, abs=0.02
    )
    assert flow.sample(denoise, means, noise, []) == pytest.approx(means)


def test_the_exact_denoiser_of_two_shapes_commits_to_one_in_the_default_steps():
    """A leg is there or not: the mean is half a leg, and every sample is a whole one or none."""

    def denoise(noisy, time):
        return 6 * torch.tanh(6 * (1 - time) * noisy / time**2)

    noise = torch.tensor([-1.5, -0.6, 0.6, 1.5])
    assert flow.sample(denoise, 0 * noise, noise, SAMPLING.times) == pytest.approx(6 * noise.sign(), abs=0.1)
