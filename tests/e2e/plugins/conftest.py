"""A plugin directory that holds the marker, and a proxy that uses it."""

import pytest

from support.plugins import PluginDirectory, marked_site, marker


@pytest.fixture
def directory(rig):
    return PluginDirectory(rig, marker=marker())


@pytest.fixture
def site(rig, directory):
    return marked_site(rig, directory)
