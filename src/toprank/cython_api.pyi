"""Has no Python names: see cython_api.pxd."""
