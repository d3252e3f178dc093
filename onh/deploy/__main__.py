"""`python -m onh.deploy --input DIR --output DIR --model DIR`, which is also a package's entry point."""

import sys
from importlib.util import find_spec

if find_spec("holoscan") is None:
    sys.exit("error: The MONAI Deploy App SDK is not installed here. See docs/monai-deploy.md.")

from onh.hosts.deploy.app import main

sys.exit(main(sys.argv))
