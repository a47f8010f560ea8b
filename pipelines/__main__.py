"""`python -m pipelines` is the `rowledger` command."""

from pipelines.cli import main

if __name__ == "__main__":
    main(prog_name="rowledger")
