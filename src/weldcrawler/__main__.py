import sys

from weldcrawler.cli import main

sys.exit(main())
