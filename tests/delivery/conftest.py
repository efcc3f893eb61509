import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def trained(nbcli, samples, tmp_path_factory):
    path = tmp_path_factory.mktemp("delivery") / "mail.nb"
    nbcli("train", samples / "mail/train", "-m", path)
    return path


@pytest.fixture
def model(trained):
    """A copy to change, under the default name."""
    return Path(shutil.copy(trained, "model.nb"))


@pytest.fixture(scope="session")
def spam(samples):
    return (samples / "mail/new/coupon-zh.eml").read_bytes()


@pytest.fixture(scope="session")
def ham(samples):
    return (samples / "mail/train/ham/lunch.eml").read_bytes()
