"""`python -m onh`, for launchers such as torchrun."""

import sys

from onh.cli import main

sys.exit(main())
