"""`python -m io_ovmesh` is the `ovmesh` command."""

import sys

from .cli.main import main

sys.exit(main())
