"""Points the editable installs of any Python environment at a view. onetree puts this on PYTHONPATH."""
import os
import sys


def redirect(here):
    checkout, view = (os.path.realpath(os.path.join(here, link)) for link in ("checkout", "view"))

    def holds(folder, path):
        return (path + os.sep).startswith(folder + os.sep)

    # An interpreter that is installed in the checkout keeps its own library.
    prefixes = map(os.path.realpath, (sys.prefix, getattr(sys, "base_prefix", sys.prefix)))
    kept = [view] + [it for it in prefixes if holds(checkout, it) and it != checkout]

    def moved(path):
        real = os.path.realpath(path)
        if not holds(checkout, real) or any(holds(it, real) for it in kept):
            return path
        return view + real[len(checkout):]

    sys.path[:] = [moved(path) for path in sys.path if path != here]
    for name, finder in list(sys.modules.items()):
        if name.startswith("__editable__"):
            mapping = getattr(finder, "MAPPING", {})
            mapping.update({package: moved(path) for package, path in mapping.items()})
            for paths in getattr(finder, "NAMESPACES", {}).values():
                paths[:] = map(moved, paths)


redirect(os.path.dirname(__file__))

# This file has taken the place of the environment's own.
this = sys.modules.pop(__name__)
try:
    import sitecustomize
except ImportError:
    sys.modules[__name__] = this
