"""Versors beside its peers. Run with `python -m benchmarks`; README.md has the method."""

import os

# One thread against one thread. These are read as the libraries load.
for variable in ("PXR_WORK_THREAD_LIMIT", "OPENBLAS_NUM_THREADS", "VERSORS_THREADS"):
    os.environ[variable] = "1"
os.environ["TF_ENV_SETTING_ALERTS_ENABLED"] = "0"
