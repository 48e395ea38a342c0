"""`python -m minigpt_input`: the same as the `minigpt-input` command."""

from minigpt_input.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
