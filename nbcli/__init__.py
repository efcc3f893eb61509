"""Bayesian classification from the shell, and from Python. docs/python.md is the guide.

The names in `__all__` are the whole public API. Each is imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from nbcli.errors import (
    BusyError,
    InputError,
    ModelError,
    NbcliError,
    NbcliWarning,
    SkippedWarning,
    UsageError,
)

if TYPE_CHECKING:
    from nbcli.files.reading import Reading
    from nbcli.models.bayes.classifier import Classifier
    from nbcli.models.bayes.settings import Settings
    from nbcli.models.bn.network import Network
    from nbcli.models.hmm.model import HMM

__version__ = "0.1.0"
__all__ = [
    "HMM",
    "BusyError",
    "Classifier",
    "InputError",
    "ModelError",
    "NbcliError",
    "NbcliWarning",
    "Network",
    "Reading",
    "Settings",
    "SkippedWarning",
    "UsageError",
]

_MODULES = {
    "Classifier": "models.bayes.classifier",
    "HMM": "models.hmm.model",
    "Network": "models.bn.network",
    "Settings": "models.bayes.settings",
    "Reading": "files.reading",
}

if not TYPE_CHECKING:  # A type checker would accept any name at all.

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'nbcli' has no attribute {name!r}")
        return getattr(import_module(f"nbcli.{_MODULES[name]}"), name)
