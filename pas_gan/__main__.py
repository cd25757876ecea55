import sys

from pas_gan.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
