"""What a test does when the machine lacks something that it needs."""

import os
import shutil

import pytest


def missing(reason):
    """Skip with a visible reason; in CI, where nothing may go untested, fail."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    return shutil.which(name) or missing(f"{name} is not on the path")
