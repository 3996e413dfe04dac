import pytest

from roomwright.models.prior import load_prior
from roomwright.training.evaluation import Subject
from roomwright.training.pieces import catalogue_piece


@pytest.fixture(scope="session")
def prior():
    return load_prior(device="cpu")


@pytest.fixture(scope="session")
def chair():
    """The plain chair: four thin legs and no arms."""
    return Subject(catalogue_piece("dining_chair", "chair", 0))


@pytest.fixture(scope="session")
def table():
    return Subject(catalogue_piece("coffee_table", "table", 0))
