"""The application for spark-submit. It takes the same arguments as the `freqpairs` command."""

from freqpairs.cli import run

if __name__ == "__main__":
    run()
