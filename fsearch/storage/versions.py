"""Distinguishes installed code from user code, and identifies the installed release."""

import hashlib
import platform
import sys
from functools import cache
from importlib import metadata
from pathlib import Path

_CORE_DISTRIBUTIONS = {
    "fsearch": "fsearch-core",
    "numpy": "numpy",
    "scipy": "scipy",
    "pandas": "pandas",
    "sklearn": "scikit-learn",
    "numba": "numba",
}


@cache
def get_versions() -> dict[str, str]:
    """Return the versions of Python and of the libraries that every score depends on."""
    versions = {package: metadata.version(name) for package, name in _CORE_DISTRIBUTIONS.items()}
    return {"python": platform.python_version(), **versions}


@cache
def compute_source_digest() -> str:
    """Return a digest of fsearch's source, which can change without a new version number."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


@cache
def _get_distribution_names() -> dict[str, list[str]]:
    return dict(metadata.packages_distributions())


def get_distributions(package: str) -> list[metadata.Distribution]:
    """Return the installed distributions that provide the top-level `package`."""
    return [
        metadata.distribution(name)
        for name in sorted(set(_get_distribution_names().get(package, ())))
    ]


def get_release_id(module: str | None) -> str | None:
    """Return an identifier of the installed release of `module`, or None for user code."""
    package = (module or "").partition(".")[0]
    if package in _CORE_DISTRIBUTIONS:
        return package
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    if {"site-packages", "dist-packages"}.intersection(Path(file).parts):
        return _compute_installation_digest(package)
    return package if package in sys.stdlib_module_names else None


@cache
def _compute_installation_digest(package: str) -> str | None:
    # RECORD lists a checksum for each file, which detects a reinstall of the same version.
    digest, distributions = hashlib.sha256(), get_distributions(package)
    for distribution in distributions:
        lines = (distribution.read_text("RECORD") or "").splitlines()
        package_lines = sorted(
            line for line in lines if line.startswith(package) and "sha256=" in line
        )
        digest.update(repr((distribution.version, package_lines)).encode())
    return digest.hexdigest() if distributions else None
