import os
import subprocess
import sys

import pytest

from intently.compiling import usable_cores

START = """
from intently.compiling import compile_kernels
compile_kernels("intently.core.vocabulary")
from intently.core import vocabulary
for kernel in vocabulary.find, vocabulary._find_all, vocabulary._fill_slots:
    print(len(kernel.stats.cache_hits), len(kernel.stats.cache_misses))
print(*vocabulary.Vocabulary.of(["a", "b"]).rows(["b", "c"]))
"""


@pytest.mark.skipif(usable_cores() == 1, reason="One core has nothing to share.")
def test_the_first_start_finds_the_kernels_that_other_processes_compiled(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", START], env=env, text=True)
    assert printed.splitlines() == ["1 0", "1 0", "1 0", "1 -1"]


KERNEL = """
from intently.core.kernels import kernel
import steps
from steps import OFFSET, scaled

@kernel
def answer(number: int) -> int:
    return scaled(number) + OFFSET + steps.MORE

print(answer(1), len(answer.stats.cache_hits))
"""
STEPS = """
from intently.core.kernels import inlined
OFFSET, MORE = {}, {}

@inlined
def scaled(number):
    return {} * number
"""


def test_after_an_upgrade_a_cached_kernel_has_what_changed_in_other_files(tmp_path):
    (tmp_path / "unchanged.py").write_text(KERNEL)

    def run(*numbers):
        (tmp_path / "steps.py").write_text(STEPS.format(*numbers))
        return subprocess.check_output([sys.executable, "-B", tmp_path / "unchanged.py"], text=True)

    releases = [(100, 10, 1), (100, 10, 1), (100, 10, 2), (100, 20, 2), (200, 20, 2)]
    assert [run(*one) for one in releases] == [
        "111 0\n",
        "111 1\n",
        "112 0\n",
        "122 0\n",
        "222 0\n",
    ]
