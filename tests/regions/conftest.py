import shutil

import pytest

import placewalk
from placewalk.methods.blend.method import Blend

from support.world import simulated_world


@pytest.fixture(scope="session")
def tables():
    return simulated_world()


@pytest.fixture(scope="session")
def fitted(tables, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted") / "world"
    placewalk.fit_regions(*tables, out=folder, most_checkins=6000, method=Blend(lessons=0))
    return folder


@pytest.fixture
def folder(fitted, tmp_path):
    return shutil.copytree(fitted, tmp_path / "world")
