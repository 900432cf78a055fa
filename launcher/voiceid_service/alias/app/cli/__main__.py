"""`python -m app.cli` for the wheel. With no `__init__.py`, it hides nobody else's `app`."""

import sys

from voiceid_service import main

del sys.modules["app"], sys.modules["app.cli"]
main()
