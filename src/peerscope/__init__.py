"""peerscope: the science of peer review, on a record of when each fact was known.

The names in `__all__` are the public API. `__init__.pyi` lists them with their types, and each is
imported when it is first used, so that `import peerscope` and the light commands stay fast.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
