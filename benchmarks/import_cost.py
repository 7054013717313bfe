"""How an import's time and memory grow with the log.

python benchmarks/import_cost.py [ROWS]
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

INTENTLY = [sys.executable, "-m", "intently"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def measure(rows):
    with TemporaryDirectory() as folder:
        sizes = [f"--events={rows}", f"--visitors={rows // 50}", f"--items={rows // 100}"]
        subprocess.run([*INTENTLY, "simulate", folder, *sizes], check=True, **QUIET)
        (log,) = Path(folder).glob("*events*")
        importing = subprocess.Popen([*INTENTLY, "import", log, f"--data={folder}/data"], **QUIET)
        _, status, usage = os.wait4(importing.pid, 0)
        assert status == 0
        seconds = usage.ru_utime + usage.ru_stime
        print(
            f"{rows:>11,} rows, {log.stat().st_size / 1e6:,.0f} MB: {seconds:.0f} s of CPU, "
            f"at most {usage.ru_maxrss / 1000:,.0f} MB"  # Linux counts it in kB
        )
    return seconds, usage.ru_maxrss


if __name__ == "__main__":
    rows = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    small, large = measure(rows), measure(10 * rows)
    print(
        f"ten times the rows: {large[0] / small[0]:.1f} × time, {large[1] / small[1]:.1f} × memory"
    )
