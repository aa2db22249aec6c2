"""`python -m wavefault` runs the command."""

from wavefault.cli.app import main

if __name__ == "__main__":
    main()
