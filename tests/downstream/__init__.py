"""Builds caller.pyx against the installed toprank."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import toprank


def build(folder):
    source = shutil.copy(Path(__file__).with_name("caller.pyx"), folder)
    flags = dict.fromkeys(["CFLAGS", "LDFLAGS"], "-O2 -fopenmp") if toprank.build_info()["openmp"] else {}
    command = [sys.executable, "-m", "Cython.Build.Cythonize", "-3", "--inplace", "-X", "boundscheck=False", source]
    subprocess.run(command, cwd=folder, env=os.environ | flags, check=True)
    spec = importlib.util.spec_from_file_location("caller", next(Path(folder).glob("caller*.so")))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
